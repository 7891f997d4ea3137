"""Space on the data directory's disk: how much is free, how much must stay free, and a reserve for a full disk."""

import contextlib
import os
from pathlib import Path

BYTES_PER_INODE = 16 << 10  # as in ext4, so that one figure tells of running out of either
MAX_FLOOR_BYTES = 64 << 20
MAX_RESERVE_BYTES = 16 << 20
SMALL_DISK_SHARE = 8  # neither takes more than an eighth of a disk
SLICES = 32


class Disk:
    """The reserve is a folder of equal files. Any process may delete some, and the supervisor takes them again."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._slices = [directory / "reserve" / str(number) for number in range(SLICES)]
        status = os.statvfs(directory)
        share = _least(status, status.f_blocks, status.f_files) // SMALL_DISK_SHARE
        self.floor_bytes = min(MAX_FLOOR_BYTES, share)  # the spool leaves at least this much free
        self.full_bytes = self.floor_bytes // 4
        self.reserve_bytes = min(MAX_RESERVE_BYTES, share)
        self._slice_bytes = self.reserve_bytes // SLICES
        self.working_bytes = 2 * self._slice_bytes  # enough for an erasure, or a new control document

    @property
    def free_bytes(self) -> int:
        status = os.statvfs(self._directory)
        return _least(status, status.f_bavail, status.f_favail)

    @property
    def is_full(self) -> bool:
        return self.free_bytes < self.full_bytes

    def make_room(self, wanted_bytes: int = 0, *, keep_slices: int = 0) -> None:
        """Releases the reserve until `wanted_bytes` and `working_bytes` are free, or no more can be released."""
        for path in reversed(self._slices[keep_slices:]):
            if self.free_bytes >= wanted_bytes + self.working_bytes:
                return
            path.unlink(missing_ok=True)

    def take_reserve(self) -> None:
        """Allocates as much of the reserve as fits. Another program may take the space first."""
        for path in self._slices:
            if path.exists() or self.free_bytes < self.floor_bytes // 2:
                continue
            try:
                path.parent.mkdir(mode=0o700, exist_ok=True)
                with path.open("wb") as file:
                    os.posix_fallocate(file.fileno(), 0, self._slice_bytes)
            except OSError:
                with contextlib.suppress(OSError):
                    path.unlink()
                return


def _least(status: os.statvfs_result, blocks: int, inodes: int) -> int:
    """Bytes by blocks or by inodes, whichever is less. A file system with no limit on inodes reports none."""
    return min(blocks * status.f_frsize, inodes * BYTES_PER_INODE) if status.f_files else blocks * status.f_frsize


def make_room_to_erase(directory: Path) -> None:
    """An erasure may take more of the reserve than other writes. The last quarter is for Redis's final save."""
    Disk(directory).make_room(keep_slices=SLICES // 4)
