"""A data directory to an archive.

A backup of a running server holds what a crash at that moment would have left, and the server recovers from that.
"""

import json
import os
import shutil
import sqlite3
import tarfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from tracio import __version__
from tracio.addresses.store import FOLDER as ADDRESS_DATA
from tracio.base.errors import OperatorError
from tracio.base.formats import Format
from tracio.base.temp_folders import PARTIAL_LINK, PARTIAL_SUFFIX, clear_leftovers, temp_folder
from tracio.control.vault import holds_deployment
from tracio.events.ingest.pause import writer_paused
from tracio.events.retention import STATE_FILE as RETENTION_FILE
from tracio.stores.journal.index import FILE as ERASED_INDEX
from tracio.upkeep.snapshot import link_files, link_tree

MANIFEST = "backup.json"
MAX_REDIS_ATTEMPTS = 10


def back_up(directory: Path, archive: Path) -> None:
    if not holds_deployment(directory):
        raise OperatorError(f"{directory} is not a tracio data directory; give the right --data-dir")
    if not (directory / "control").exists():
        raise OperatorError(f"{directory} has lost its control document; `tracio doctor` says how to fix that")
    if archive.exists():
        raise OperatorError(f"{archive} exists; a backup never overwrites another")
    clear_leftovers(directory)
    with temp_folder(directory, "backup") as snapshot:
        with writer_paused(directory):
            for store in ("spool", "rejected", ADDRESS_DATA):
                link_files(directory / store, snapshot / store)
            link_tree(directory / "clickhouse", snapshot / "clickhouse")
        _link_redis(directory / "redis", snapshot / "redis")
        _copy_small_files(directory, snapshot)
        paths = sorted(snapshot.iterdir(), key=lambda path: path.name != MANIFEST)
        with (
            _named_when_whole(archive.absolute(), snapshot) as file,
            tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as tar,
        ):
            for path in paths:
                tar.add(path, path.name)


@contextmanager
def _named_when_whole(archive: Path, snapshot: Path) -> Iterator[BinaryIO]:
    """An unfinished archive must not stay: it has no name, or else one that is deleted with the snapshot."""
    try:
        descriptor = os.open(archive.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except OSError:
        partial = archive.with_name(snapshot.name + PARTIAL_SUFFIX)
        (snapshot / PARTIAL_LINK).symlink_to(partial)
        descriptor = os.open(partial, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
    with os.fdopen(descriptor, "wb") as file:
        yield file
        file.flush()
        os.fsync(descriptor)
        # Only with a descriptor, which an absolute path then ignores, does Python ask the kernel to follow the link.
        os.link(f"/proc/self/fd/{descriptor}", archive, src_dir_fd=descriptor, follow_symlinks=True)


def _link_redis(source: Path, target: Path) -> None:
    """Redis reads an append-only file that ends anywhere. A rewrite swaps the set of files, so then try again."""
    target.mkdir(mode=0o700)
    if (source / "appendonly.aof").exists():  # before version 7, there is only this one
        os.link(source / "appendonly.aof", target / "appendonly.aof")
    source, target = source / "appendonlydir", target / "appendonlydir"
    manifest = source / "appendonly.aof.manifest"
    for _ in range(MAX_REDIS_ATTEMPTS):
        if not manifest.exists():
            return
        listed = manifest.read_bytes()
        shutil.rmtree(target, ignore_errors=True)
        link_files(source, target)
        if manifest.read_bytes() == listed:
            return
    raise OperatorError("Redis keeps rewriting its files; try again when it is less busy")


def _copy_small_files(directory: Path, snapshot: Path) -> None:
    """Last, so that the keys and erasures cover everything else in the snapshot."""
    (snapshot / MANIFEST).write_text(json.dumps({"format": Format.BACKUP.version, "tracio": __version__}))
    for name in ("control", "secret", RETENTION_FILE, ERASED_INDEX):
        if (directory / name).exists():
            shutil.copy(directory / name, snapshot)
    for path in directory.glob("*.sqlite"):
        try:
            with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(snapshot / path.name)) as copy:
                live.backup(copy)
        except sqlite3.Error as error:
            raise OperatorError(f"cannot copy {path}: {error}; `tracio doctor` says how to fix that") from None
