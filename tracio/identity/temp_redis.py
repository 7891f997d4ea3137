"""A Redis server that lasts for one replay, behind the workers' own connection."""

import socket
import subprocess
import tempfile
import time
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tracio._core.base.meters import CELLS, Meters
from tracio._core.base.outbox import Outbox
from tracio._core.redis.commands import loaded_scripts
from tracio._core.redis.connection import RedisConnection
from tracio.base.errors import OperatorError
from tracio.control.nodes import private_socket
from tracio.stores.redis.server import die_with_parent, redis_command

START_TIMEOUT_S = 10.0


class _Promise:
    """As much of a future as the connection uses."""

    outcome: tuple[Any] | None = None

    def done(self) -> bool:
        return self.outcome is not None

    def set_result(self, result: Any) -> None:
        self.outcome = (result,)


class TempRedis:
    """Plays the connection's event loop and transport with a blocking socket. A replay waits for one thing at a time,
    and an event loop's turns would cost it more than the resolver does."""

    def __init__(self, wire: socket.socket) -> None:
        self._receive, self.write = wire.recv, wire.sendall
        self._outbox = Outbox(self)
        self.connection = RedisConnection(self._outbox, Meters(memoryview(array("q", [0] * CELLS))))
        self.connection.connection_made(self)
        self.connection.open()
        self.connection.is_writable = True
        for script in loaded_scripts():
            self.connection.call("SCRIPT", "LOAD", script)

    def outcome_of(self, pending: Any) -> Any:
        """Talks to Redis until `pending` has an outcome. Writes that nobody awaits leave with the next read."""
        while pending.outcome is None:
            self._outbox.flush()
            if not (data := self._receive(65536)):
                raise OperatorError("the temporary redis-server ended; it may have run out of memory")
            self.connection.data_received(data)
        return pending.outcome

    def create_future(self) -> _Promise:
        return _Promise()

    def call_soon(self, _: Callable[[], None]) -> None:
        pass

    def is_closing(self) -> bool:
        return False


@contextmanager
def temp_redis() -> Iterator[TempRedis]:
    with tempfile.TemporaryDirectory(prefix="tracio-") as directory, socket.socket(socket.AF_UNIX) as wire:
        path = private_socket(Path(directory))
        command = redis_command(Path(directory), path, persistent=False)
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=die_with_parent
        ) as server:
            try:
                deadline = time.monotonic() + START_TIMEOUT_S
                while wire.connect_ex(str(path)):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise OperatorError("the temporary redis-server did not start")
                    time.sleep(0.005)
                yield TempRedis(wire)
            finally:
                server.kill()
