"""The private Redis's append-only files: which there are, whether they are whole, and room for the last to grow."""

import ctypes
import logging
import mmap
import os
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from tracio.base.disk import Disk
from tracio.base.errors import OperatorError
from tracio.base.files import write_atomically
from tracio.stores.redis.server import find_redis_server

log = logging.getLogger(__name__)

CUT_PREFIX = "cut-"
EMPTY_BASE_BYTES = 200  # a first start writes such a base before its manifest
CHECK_TIMEOUT_S = 300
_FALLOC_FL_KEEP_SIZE = 1
_ENTRY = re.compile(rb"file ([\w.-]+) seq \d+ type ([bhi])( [ -~]*)?")
_COMMAND = re.compile(rb"\*\d+\r\n\$\d+\r\n[A-Za-z]+\r\n")
_MULTI, _EXEC = (re.compile(rb"\*1\r\n\$\d\r\n%s\r\n" % name, re.IGNORECASE) for name in (b"MULTI", b"EXEC"))
_fallocate = ctypes.CDLL(None).fallocate
_fallocate.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64]


class TornEnd(NamedTuple):
    """The end of the last file, from `offset` on, where a crash left half a command or zeros."""

    path: Path
    offset: int


class AppendOnlyFiles:
    def __init__(self, data_directory: Path) -> None:
        self.directory = data_directory / "redis"
        self._manifest = self.directory / "appendonlydir" / "appendonly.aof.manifest"

    def paths(self) -> list[Path]:
        """In the order of loading. Before version 7, Redis has one file and no manifest."""
        if not self._manifest.exists():
            if sum(path.stat().st_size for path in self._manifest.parent.glob("appendonly.aof.*")) > EMPTY_BASE_BYTES:
                raise self.refusal(f"{self._manifest} is missing")  # Redis would start empty, and write over them
            return list(self.directory.glob("appendonly.aof"))
        lines = [line for line in self._manifest.read_bytes().splitlines() if not line.startswith(b"#")]
        entries = [entry for line in lines if (entry := _ENTRY.fullmatch(line))]
        if not entries or len(entries) < len(lines):
            raise self.refusal(f"{self._manifest} is damaged")
        return [self._manifest.parent / entry[1].decode() for entry in entries if entry[2] != b"h"]

    def check(self, *, only_last: bool = False) -> TornEnd | None:
        """Raises for any damage but a tear. Changes nothing."""
        paths = self.paths()
        for path in paths:
            if not path.is_file():
                raise self.refusal(f"{path} is missing")
            if path.suffix == ".rdb" and not path.stat().st_size:
                raise self.refusal(f"{path} is empty")  # which Redis would take for no data
        for path in paths[-1:] if only_last else paths:
            offset = _whole_until(path)
            if offset is None:
                raise self.refusal(f"{path} is damaged")
            if offset < path.stat().st_size:
                if path != paths[-1] or _has_later_writes(path, offset):
                    fix = f"`redis-check-aof --fix {path}` gives up all that follows; or " if path == paths[-1] else ""
                    raise self.refusal(f"{path} is damaged at byte {offset}", fix)
                return TornEnd(path, offset)
        return None

    def repair(self) -> None:
        """Cuts a tear off, and keeps it. Redis itself finds damage in the earlier files as it loads them."""
        if (tear := self.check(only_last=True)) is None:
            return
        kept = self.directory / f"{CUT_PREFIX}{time.time_ns()}"
        with tear.path.open("r+b") as file:
            file.seek(tear.offset)
            cut = file.read()
            Disk(self.directory.parent).make_room(len(cut))
            write_atomically(kept, cut)
            file.truncate(tear.offset)
        log.warning("cut a torn end off the private Redis's append-only file", extra={"bytes": len(cut), "kept": kept})

    def allocate_ahead(self, wanted_bytes: int, spare_bytes: int) -> int:
        """Takes blocks past the last file's end, which Redis then writes to even on a full disk.

        Adds no more than `spare_bytes`. Returns how many bytes lie ahead: none, on a file system that cannot do this.
        """
        for path in self.paths()[-1:]:
            with path.open("r+b") as file:
                size, ahead = _extent(file.fileno())
                if ahead < wanted_bytes * 7 // 8 and spare_bytes > 0:
                    _fallocate(file.fileno(), _FALLOC_FL_KEEP_SIZE, size, min(wanted_bytes, ahead + spare_bytes))
                return _extent(file.fileno())[1]
        return 0

    def refusal(self, cause: str, other_remedy: str = "") -> OperatorError:
        return OperatorError(
            f"the private Redis cannot load its profiles: {cause}; {other_remedy}restore a backup, or move "
            f"{self.directory} away to start without them, and tokens bring their visitors back"
        )


def _extent(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_size, max(status.st_blocks * 512 - status.st_size, 0)


def _whole_until(path: Path) -> int | None:
    """Asks redis-check-aof, which is the server's program under another name. None if a snapshot in it is damaged."""
    command = ["redis-check-aof", str(path)]
    done = subprocess.run(command, executable=find_redis_server(), capture_output=True, timeout=CHECK_TIMEOUT_S)
    if done.returncode == 0:
        return path.stat().st_size
    found = re.search(rb"ok_up_to=(\d+)", done.stdout)
    return int(found[1]) if found else None


def _has_later_writes(path: Path, offset: int) -> bool:
    """Whether Redis went on after the command, or the transaction, that begins at `offset`."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return bool((_EXEC if _MULTI.match(data, offset) else _COMMAND).search(data, offset + 1))
