"""Copies of a store's folder that take no room: its files never change, so a hard link keeps each."""

import contextlib
import os
import shutil
from pathlib import Path

from tracio.base.errors import OperatorError

MAX_ATTEMPTS = 10


def link_files(source: Path, target: Path) -> None:
    """A flat folder. A file that goes meanwhile is left out."""
    if source.exists():
        target.mkdir(mode=0o700)
        for path in source.glob("[!.]*"):
            with contextlib.suppress(FileNotFoundError):
                os.link(path, target / path.name)


def link_tree(source: Path, target: Path) -> None:
    """The embedded ClickHouse's folder. Its logs grow, and are copied. If it removes a part meanwhile, start again."""

    def keep(file: str, link: str) -> None:
        (shutil.copy if "deduplication_logs" in file else os.link)(file, link)

    if not source.exists():
        return
    unfinished = shutil.ignore_patterns(".*", "status", "tmp", "tmp_*", "delete_tmp_*")
    for _ in range(MAX_ATTEMPTS):
        shutil.rmtree(target, ignore_errors=True)
        try:
            shutil.copytree(source, target, True, unfinished, keep)
            return
        except shutil.Error as error:
            reason = error.args[0][0][2]
    raise OperatorError(f"cannot take a snapshot of {source}: {reason}")
