"""A Redis server of our own, on a Unix socket: the private store of `serve`, and the temporary store of `replay`."""

import ctypes
import os
import shutil
import signal
import sys
from pathlib import Path

from tracio.base import container_limits
from tracio.base.errors import OperatorError

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def find_redis_server() -> str:
    """The standalone binary's own comes first, so that its data is always read by the same version."""
    path = os.pathsep.join(filter(None, [getattr(sys, "_MEIPASS", ""), os.environ.get("PATH", os.defpath)]))
    for name in ("redis-server", "valkey-server"):
        if found := shutil.which(name, path=path):
            return found
    raise OperatorError("redis-server is not installed; run `sudo apt-get install redis-server`, or give --redis")


def private_memory_bytes() -> int:
    return container_limits.memory_bytes() // 2


def redis_command(directory: Path, socket_path: Path, *, persistent: bool) -> list[str]:
    options = {
        "port": 0,
        "unixsocket": socket_path,
        "unixsocketperm": 600,
        "dir": directory,
        "logfile": directory / "redis.log",
        "save": "",
        "appendonly": "yes" if persistent else "no",
        "rdbcompression": "no",  # hashes do not compress, and trying is a third of a rewrite
        "auto-aof-rewrite-min-size": "256mb",
        "maxmemory": private_memory_bytes() if persistent else 0,
        "maxmemory-policy": "noeviction",
    }
    return [find_redis_server(), *(str(part) for name, value in options.items() for part in (f"--{name}", value))]


def die_with_parent() -> None:
    """For Popen's preexec_fn: the kernel sends SIGTERM when the thread that started the child is gone."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
