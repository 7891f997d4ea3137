"""Files that other processes read while they are replaced."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

from tracio.base.errors import OperatorError

LOCK_POLL_S = 0.005
SETTLED_NS = 50_000_000


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Readers see the old contents or the new, whole. The mode is 0600."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(descriptor)
        Path(temporary).replace(path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise


def open_private(path: Path, mode: Literal["wb", "xb"] = "wb") -> BinaryIO:
    """A new file gets the mode 0600."""
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


@contextmanager
def opened_descriptor(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path, timeout_s: float = 60.0) -> Iterator[None]:
    deadline = time.monotonic() + timeout_s
    with opened_descriptor(path, os.O_RDWR | os.O_CREAT) as descriptor:
        while not try_lock(descriptor):
            if time.monotonic() > deadline:
                raise OperatorError(f"another process has held {path} for {timeout_s:.0f} seconds; end or resume it")
            time.sleep(LOCK_POLL_S)
        yield


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def version_of(path: Path) -> tuple[int, int] | None:
    """Something that changes whenever the file is replaced; None while there is no file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - every decision comes here, and Path.stat takes twice as long
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def settled_version_of(path: Path) -> object:
    """For a file that is changed in place. Its time moves in ticks, so just after a change this equals nothing."""
    version = version_of(path)
    return version if version and abs(time.time_ns() - version[1]) > SETTLED_NS else object()
