"""A small real disk, and a stand-in for another program that fills it."""

import errno
import itertools
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def small_disk(path: Path, size_mb: int, inodes: int = 100_000) -> Iterator[Path]:
    """Mounts a tmpfs on `path`. Stop what uses it before the block ends."""
    path.mkdir(parents=True, exist_ok=True)
    options = f"size={size_mb}m,nr_inodes={inodes},mode=700"
    done = subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", path], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"cannot mount a small disk; run this as root, or under `unshare -Urm`: {done.stderr}")
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


def files_with(directory: Path, text: str) -> list[Path]:
    """Those that hold the text as it is. A running server may delete some meanwhile."""
    done = subprocess.run(["grep", "-rlsaF", "-D", "skip", "--", text, directory], capture_output=True, text=True)
    return [Path(line) for line in done.stdout.splitlines()]


class Filler:
    """Fills a small disk for the length of a `with` block: to its last byte, or else to its last inode."""

    def __init__(self, disk: Path, *, inodes: bool = False) -> None:
        if not disk.is_mount() or os.statvfs(disk).f_blocks * os.statvfs(disk).f_frsize > 2 << 30:
            raise ValueError(f"{disk} is not a small disk")
        self._disk = disk
        self._wants_inodes = inodes
        self._numbers = itertools.count()

    def fill(self) -> None:
        """Call it again to take what has been freed since."""
        try:
            while True:
                with (self._disk / f"filler-{next(self._numbers)}").open("wb", buffering=0) as file:
                    while not self._wants_inodes:
                        file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise

    def __enter__(self) -> "Filler":
        self.fill()
        return self

    def __exit__(self, *_: object) -> None:
        for path in self._disk.glob("filler-*"):
            path.unlink()
