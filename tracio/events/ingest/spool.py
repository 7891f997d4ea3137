"""The spool: every batch of events is a file here before it is a row in ClickHouse.

A file's name sorts by time. A dot-file is still being written.
"""

import contextlib
import os
import time
from pathlib import Path

from tracio.events.ingest.batch import Batch, decode, preamble

SUFFIX = ".batch"
OPEN_SUFFIX = ".open"  # see row_log.py
PLAN = "insert.json"
FILE_OVERHEAD_BYTES = 512  # an inode and a directory entry
ABANDONED_AFTER_S = 10  # a dot-file this old belongs to a worker that died


class Spool:
    def __init__(self, directory: Path) -> None:
        self.path = directory / "spool"
        self.rejected = directory / "rejected"
        self.path.mkdir(mode=0o700, exist_ok=True)
        self._block_bytes = os.statvfs(self.path).f_frsize

    def size_on_disk(self, size: int) -> int:
        return -(-size // self._block_bytes) * self._block_bytes + FILE_OVERHEAD_BYTES

    def add(self, batch: Batch) -> int:
        """Returns its size on disk. Not synced: a killed process loses nothing, a power cut the last few seconds."""
        name = f"{time.time_ns():020d}-{os.getpid()}{SUFFIX}"
        unfinished = self.path / f".{name}"
        try:
            with unfinished.open("wb") as file:
                size = file.write(preamble(batch)) + file.write(batch.rows)
            unfinished.rename(self.path / name)
        except OSError:
            unfinished.unlink(missing_ok=True)
            raise
        return self.size_on_disk(size)

    def scan(self) -> dict[str, int]:
        """The size on disk of each batch by name, oldest first. What a dead worker left half-written is adopted."""
        sizes = {}
        for entry in os.scandir(self.path):
            if entry.name.endswith(SUFFIX):
                with contextlib.suppress(FileNotFoundError):
                    status, name = entry.stat(), entry.name.removeprefix(".")
                    if name != entry.name:
                        if time.time() - status.st_mtime < ABANDONED_AFTER_S:
                            continue
                        Path(entry).rename(self.path / name)
                    sizes[name] = self.size_on_disk(status.st_size)
        return dict(sorted(sizes.items()))

    def oldest_ms(self) -> int | None:
        """When the oldest file that waits was spooled."""
        names = [path.name for path in self.path.iterdir() if path.suffix in (SUFFIX, OPEN_SUFFIX)]
        return min(map(spooled_ms, names), default=0) or (1 if names else None)

    def read(self, name: str) -> Batch:
        return decode((self.path / name).read_bytes())

    def link_aside(self, name: str) -> bool:
        """Needs no room, and leaves the file for its insert to delete. False if it has been done before."""
        self.rejected.mkdir(mode=0o700, exist_ok=True)
        try:
            os.link(self.path / name, self.rejected / name)
        except FileExistsError:
            return False
        return True

    def set_aside(self, name: str, data: bytes) -> Path:
        self.rejected.mkdir(mode=0o700, exist_ok=True)
        (self.rejected / name).write_bytes(data)
        return self.rejected / name


def spooled_ms(name: str) -> int:
    """A file that someone else has named counts as old."""
    time_ns = name.removeprefix(".").partition("-")[0]
    return int(time_ns) // 10**6 if time_ns.isdecimal() else 0
