"""What a server takes for itself before it starts anything: its data directory and its ports."""

import fcntl
import os
import resource
import socket
import time
from pathlib import Path

from tracio.base.errors import OperatorError
from tracio.base.files import try_lock
from tracio.processes.launch import BACKLOG

ORPHAN_WAIT_S = 20.0


def lock_directory(directory: Path) -> int:
    """The lock's descriptor. Children inherit it, so that it is held until the last of them is gone."""
    descriptor = os.open(directory / "serve.lock", os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + ORPHAN_WAIT_S
    while not try_lock(descriptor):
        holder = os.pread(descriptor, 32, 0).decode().strip()
        if _is_running(holder) or time.monotonic() > deadline:
            os.close(descriptor)
            raise OperatorError(f"the data directory {directory} is locked by a running tracio (process {holder})")
        time.sleep(0.05)  # a killed supervisor's children are still stopping
    os.ftruncate(descriptor, os.pwrite(descriptor, b"%d\n" % os.getpid(), 0))  # in place: the disk may be full
    return descriptor


def running_server(directory: Path) -> int | None:
    """The process ID of the supervisor that holds the directory, if one does."""
    try:
        with (directory / "serve.lock").open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                holder = file.read().strip()
                return int(holder) if _is_running(holder) else None
    except FileNotFoundError:
        pass
    return None


def _is_running(pid: str) -> bool:
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (OSError, ValueError):
        return False


def listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        is_dual = family == socket.AF_INET6 and address[0] == "::"
        return socket.create_server(address, family=family, backlog=BACKLOG, dualstack_ipv6=is_dual)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise OperatorError(f"cannot listen on {host} port {port}: {reason}; choose another with {flag}") from None


def raise_file_limit() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def url_of(listening: socket.socket) -> str:
    return local_url(*listening.getsockname()[:2])


def local_url(host: str, port: int) -> str:
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
