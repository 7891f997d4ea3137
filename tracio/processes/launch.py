"""What the supervisor hands to a child process."""

import os
import signal
import socket
import sys
from typing import Self

import msgspec
from setproctitle import setproctitle

from tracio.base import fatal, logs
from tracio.base.shared_memory import SharedMemory
from tracio.control.settings import Settings

BACKLOG = 8192  # of each listening socket; uvloop overwrites an inherited one


class Launch(msgspec.Struct, frozen=True):
    """It arrives on standard input, since settings hold secrets and a command line is public."""

    settings: Settings
    shared_descriptor: int
    socket_descriptor: int | None  # the webhook sender has none
    index: int = 0

    @classmethod
    def receive(cls, role: str) -> Self:
        launch = msgspec.json.decode(sys.stdin.buffer.read(), type=cls)
        name = f"{role} {launch.index}" if role in ("worker", "decider") else role
        setproctitle(f"tracio {name}")
        logs.configure(name, launch.settings.log_level)
        fatal.fail_with_threads()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the supervisor decides the order of stopping
        os.umask(0o077)
        return launch

    def shared(self) -> SharedMemory:
        return SharedMemory(self.shared_descriptor, self.settings.workers)

    def listening_socket(self) -> socket.socket:
        """Marked as not blocking, or its `dup` would make it block in every process that shares it."""
        listening = socket.socket(fileno=self.socket_descriptor)
        listening.setblocking(False)
        return listening
