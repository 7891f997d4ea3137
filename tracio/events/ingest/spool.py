"""The spool: every batch of events is a file here before it is a row in ClickHouse.

A file's name sorts by time. A dot-file is still being written.
"""

import contextlib
import os
import time
from pathlib import Path

from tracio.events.ingest.batch import Batch, decode, encode

SUFFIX = ".batch"
ABANDONED_AFTER_S = 10  # a dot-file this old belongs to a worker that died


class Spool:
    def __init__(self, directory: Path) -> None:
        self.path = directory / "spool"
        self.rejected = directory / "rejected"
        self.path.mkdir(mode=0o700, exist_ok=True)

    def add(self, batch: Batch) -> int:
        """Returns the file's size. Not synced: a killed process loses nothing, a power cut the last few seconds."""
        name = f"{time.time_ns():020d}-{os.getpid()}{SUFFIX}"
        unfinished = self.path / f".{name}"
        try:
            size = unfinished.write_bytes(encode(batch))
            unfinished.rename(self.path / name)
        except OSError:
            unfinished.unlink(missing_ok=True)
            raise
        return size

    def scan(self) -> dict[str, int]:
        """The size of each batch by name, oldest first. What a dead worker left half-written is adopted."""
        sizes = {}
        for entry in os.scandir(self.path):
            if entry.name.endswith(SUFFIX):
                with contextlib.suppress(FileNotFoundError):
                    status, name = entry.stat(), entry.name.removeprefix(".")
                    if name != entry.name:
                        if time.time() - status.st_mtime < ABANDONED_AFTER_S:
                            continue
                        Path(entry).rename(self.path / name)
                    sizes[name] = status.st_size
        return dict(sorted(sizes.items()))

    def read(self, name: str) -> Batch:
        return decode((self.path / name).read_bytes())

    def set_aside(self, name: str, data: bytes) -> Path:
        self.rejected.mkdir(mode=0o700, exist_ok=True)
        (self.rejected / name).write_bytes(data)
        return self.rejected / name
