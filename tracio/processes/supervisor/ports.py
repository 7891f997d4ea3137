"""The sockets on which a server listens."""

import os
import resource
import socket
from pathlib import Path

from tracio.base.errors import OperatorError
from tracio.processes.launch import BACKLOG


def listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        is_dual = family == socket.AF_INET6 and address[0] == "::"
        return socket.create_server(address, family=family, backlog=BACKLOG, dualstack_ipv6=is_dual)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise OperatorError(f"cannot listen on {host} port {port}: {reason}; choose another with {flag}") from None


def listen_locally(path: Path) -> socket.socket:
    """Only this user can connect."""
    path.unlink(missing_ok=True)
    listening = socket.socket(socket.AF_UNIX)
    listening.bind(bytes(path))
    listening.listen(BACKLOG)
    return listening


def raise_file_limit() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def url_of(listening: socket.socket) -> str:
    return local_url(*listening.getsockname()[:2])


def local_url(host: str, port: int) -> str:
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
