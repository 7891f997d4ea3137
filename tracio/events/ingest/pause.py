"""How a backup keeps the writer still. These are the kernel's locks, so the pause ends however the backup does."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracio.base.files import locked

MAX_WAIT_S = 60.0


@contextmanager
def writer_paused(directory: Path) -> Iterator[None]:
    """Workers go on, and their events wait in the spool."""
    pause, writer = directory / "pause.lock", directory / "writer.lock"
    if not writer.exists():  # no writer has run here, and one could not open a lock that root had made
        yield
        return
    with locked(pause, MAX_WAIT_S), locked(writer, MAX_WAIT_S):
        yield


@contextmanager
def writing(directory: Path) -> Iterator[None]:
    with locked(directory / "pause.lock", MAX_WAIT_S):
        pass  # a turnstile, or a busy writer would always take its lock again first
    with locked(directory / "writer.lock", MAX_WAIT_S):
        yield
