"""The lock by which one server at a time uses a data directory."""

import fcntl
import os
import time
from pathlib import Path

from tracio.base.errors import OperatorError
from tracio.base.files import try_lock
from tracio.base.procfs import stat_of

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
        return stat_of(int(pid)).state != "Z"
    except (OSError, ValueError):
        return False
