"""Runs the private Redis of a data directory whose server is stopped."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracio.base.errors import OperatorError
from tracio.control.document import PRIVATE_NODE, PRIVATE_URL
from tracio.control.nodes import Nodes, private_socket
from tracio.processes.supervisor.aof import AppendOnlyFiles
from tracio.processes.supervisor.main import START_TIMEOUT_S
from tracio.stores.redis.server import die_with_parent, redis_command

POLL_S = 0.02


@contextmanager
def private_redis(directory: Path, lock: int) -> Iterator[None]:
    """It shares the directory's `lock`, so that no server starts before it is gone."""
    files, nodes, deadline = AppendOnlyFiles(directory), Nodes(directory), time.monotonic() + START_TIMEOUT_S
    files.repair()
    command = redis_command(files.directory, private_socket(directory), persistent=True)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[lock], preexec_fn=die_with_parent) as server:
        try:
            while not nodes.on_each({PRIVATE_NODE: PRIVATE_URL}, False, lambda client: client.ping())[0]:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise OperatorError("Redis cannot load its files")
                time.sleep(POLL_S)
            yield
        finally:
            server.terminate()
