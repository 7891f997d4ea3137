"""A data directory to an archive, and back.

A backup of a running server holds what a crash at that moment would have left, and the server recovers from that.
"""

import gzip
import json
import os
import shutil
import signal
import sqlite3
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath

from tracio import __version__
from tracio.errors import OperatorError
from tracio.schema.formats import Format
from tracio.supervisor.children import children_of
from tracio.supervisor.claims import running_server

MANIFEST = "backup.json"
MAX_REDIS_ATTEMPTS = 10
FREEZE_TIMEOUT_S = 10.0


def back_up(directory: Path, archive: Path) -> None:
    if not (directory / "control").exists():
        raise OperatorError(f"{directory} is not a tracio data directory; give the right --data-dir")
    if archive.exists():
        raise OperatorError(f"{archive} exists; a backup never overwrites another")
    with tempfile.TemporaryDirectory(dir=directory, prefix=".backup-") as name:
        snapshot = Path(name)
        with _writer_frozen(directory):
            for store in ("clickhouse", "spool", "rejected"):
                _link_tree(directory / store, snapshot / store)
        _link_redis(directory / "redis", snapshot / "redis")
        _copy_small_files(directory, snapshot)
        with tempfile.NamedTemporaryFile(dir=archive.absolute().parent, prefix=".backup-") as file:  # mode 0600
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as tar:
                for path in sorted(snapshot.iterdir(), key=lambda path: path.name != MANIFEST):
                    tar.add(path, path.name)
            file.flush()
            os.fsync(file.fileno())
            os.link(file.name, archive)


def restore(archive: Path, directory: Path) -> None:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(directory.iterdir()):
        raise OperatorError(f"{directory} is not empty; restore into a new data directory")
    directory.chmod(0o700)
    with tempfile.TemporaryDirectory(dir=directory, prefix=".restore-") as name:
        try:
            with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
                _unpack(tar, Path(name))
                while stream.read(1 << 20):  # gzip checks its CRC only at the end
                    pass
        except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError) as error:
            raise OperatorError(f"{archive} is not a whole tracio backup: {error}") from None
        for path in Path(name).iterdir():
            path.rename(directory / path.name)


@contextmanager
def _writer_frozen(directory: Path) -> Iterator[None]:
    """Pauses the back office while its files are linked. Workers go on, and their events wait in the spool."""
    server = running_server(directory)
    children = children_of(server) if server else []
    offices = [pid for pid in children if b"office" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    try:
        for pid in offices:
            os.kill(pid, signal.SIGSTOP)
            deadline = time.monotonic() + FREEZE_TIMEOUT_S
            while any(") T " not in path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/stat")):
                if time.monotonic() > deadline:
                    raise OperatorError("the back office did not pause; try again")
                time.sleep(0.005)
        yield
    finally:
        for pid in offices:
            os.kill(pid, signal.SIGCONT)


def _link_tree(source: Path, target: Path) -> None:
    """Parts and batches never change, so a hard link keeps each. ClickHouse's logs grow, and are copied."""

    def keep(file: str, link: str) -> None:
        (shutil.copy if "deduplication_logs" in file else os.link)(file, link)

    if source.exists():
        shutil.copytree(source, target, True, shutil.ignore_patterns(".*", "status", "tmp", "tmp_*"), keep)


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
        try:
            _link_tree(source, target)
        except shutil.Error:
            continue
        if manifest.read_bytes() == listed:
            return
    raise OperatorError("Redis keeps rewriting its files; try again when it is less busy")


def _copy_small_files(directory: Path, snapshot: Path) -> None:
    """Last, so that the keys and erasures cover everything else in the snapshot."""
    (snapshot / MANIFEST).write_text(json.dumps({"format": Format.BACKUP.version, "tracio": __version__}))
    for name in ("control", "secret"):
        if (directory / name).exists():
            shutil.copy(directory / name, snapshot)
    for path in directory.glob("*.sqlite"):
        with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(snapshot / path.name)) as copy:
            live.backup(copy)


def _unpack(tar: tarfile.TarFile, target: Path) -> None:
    """Trusts no name. Links are made last, so that nothing can be written through one."""
    links: list[tuple[Path, str]] = []
    for number, member in enumerate(tar):
        name = PurePosixPath(member.name)
        if name.is_absolute() or ".." in name.parts or (number == 0) != (member.name == MANIFEST):
            raise ValueError(f"it holds {member.name!r}")
        path, contents = target / name, tar.extractfile(member) if member.isfile() else None
        if contents and number == 0:
            Format.BACKUP.require(int(json.loads(contents.read(4096))["format"]))
        elif contents:
            with open(path, "xb", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
                shutil.copyfileobj(contents, file)
        elif member.isdir():
            path.mkdir(mode=0o700)
        elif member.issym():
            links.append((path, member.linkname))
        elif member.islnk() and (target / member.linkname).resolve().is_relative_to(target.resolve()):
            os.link(target / member.linkname, path)
        else:
            raise ValueError(f"it holds {member.name!r}")
    for path, destination in links:
        if not all(
            each.resolve().is_relative_to(target.resolve()) for each in (path.parent, path.parent / destination)
        ):
            raise ValueError(f"its link {path.name!r} leads outside")
        path.symlink_to(destination)
    if not (target / "control").exists():
        raise ValueError("it has no control document")
