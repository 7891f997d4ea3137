"""systemd's two small protocols: readiness and watchdog notices, and inherited sockets."""

import contextlib
import os
import socket

from tracio.base.errors import OperatorError

_FIRST_DESCRIPTOR = 3


def notify(state: str) -> None:
    path = os.environ.get("NOTIFY_SOCKET")
    if path:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
            sender.setblocking(False)
            sender.sendto(state.encode(), "\0" + path[1:] if path.startswith("@") else path)


def inherited_sockets() -> list[socket.socket]:
    """The public port's socket and then the admin port's, as far as systemd holds them."""
    if os.environ.get("LISTEN_PID") != str(os.getpid()):
        return []
    count = int(os.environ.get("LISTEN_FDS", "0"))
    if count > 2:
        raise OperatorError(f"systemd passed {count} sockets; list the public port, then at most the admin port")
    return [socket.socket(fileno=_FIRST_DESCRIPTOR + offset) for offset in range(count)]
