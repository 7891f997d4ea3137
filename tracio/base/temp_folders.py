"""Temporary folders in the data directory. They hold personal data, so one whose command was killed is cleared.

A command locks the directory itself while it has one, and the kernel ends that lock however the command ends.
"""

import fcntl
import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, get_args

from tracio.base.errors import OperatorError
from tracio.base.files import opened_descriptor, try_lock

log = logging.getLogger(__name__)

Purpose = Literal["backup", "restore", "doctor"]
RESTORED = ".restored"  # a whole unpacked backup, whose files are being moved up
PARTIAL_LINK, PARTIAL_SUFFIX = ".partial", ".tracio-partial"  # leads to an unfinished archive elsewhere


@contextmanager
def temp_folder(directory: Path, purpose: Purpose) -> Iterator[Path]:
    with opened_descriptor(directory) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        folder = Path(tempfile.mkdtemp(dir=directory, prefix=f".{purpose}-"))
        try:
            yield folder
        finally:
            _remove(folder)


def leftovers(directory: Path) -> list[Path]:
    """The temporary folders of commands that have ended."""
    with opened_descriptor(directory) as descriptor:
        return _folders(directory) if try_lock(descriptor) else []


def clear_leftovers(directory: Path) -> None:
    """Refuses while a restore runs, so whoever goes on finds the directory whole or empty."""
    if not _folders(directory):
        return
    with opened_descriptor(directory) as descriptor:
        is_idle = try_lock(descriptor)
        for folder in _folders(directory):
            if not is_idle:
                if folder.name.startswith(".restore"):
                    raise OperatorError(f"a restore into {directory} is under way; wait for it to end")
            elif folder.name == RESTORED:
                move_up(folder)
                log.warning("finished an interrupted restore into %s", directory)
            else:
                _remove(folder)
                log.warning("cleared what an interrupted %s left in %s", folder.name[1:].split("-")[0], directory)


def move_up(folder: Path) -> None:
    """Each of its entries replaces the one of that name. If interrupted, it can be run again."""
    for path in sorted(folder.iterdir()):
        target = folder.parent / path.name
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        elif path.is_dir():
            target.unlink(missing_ok=True)
        if path.suffix == ".sqlite":  # or SQLite would roll the old file's last write back into the new one
            target.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        path.rename(target)
    folder.rmdir()


def _folders(directory: Path) -> list[Path]:
    patterns = [RESTORED, *(f".{purpose}-*" for purpose in get_args(Purpose))]
    return [path for pattern in patterns for path in directory.glob(pattern) if path.is_dir()]


def _remove(folder: Path) -> None:
    link = folder / PARTIAL_LINK
    if link.is_symlink() and link.readlink().suffix == PARTIAL_SUFFIX:
        link.readlink().unlink(missing_ok=True)
    if folder.exists():
        shutil.rmtree(folder)
