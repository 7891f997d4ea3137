"""An archive to a data directory.

All the work is done in a temporary folder. One rename then commits it, and whoever comes next finishes moving it up.
"""

import gzip
import json
import os
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from tracio.base.directory_lock import lock_directory, running_server
from tracio.base.errors import OperatorError
from tracio.base.files import open_private, opened_descriptor
from tracio.base.formats import Format
from tracio.base.temp_folders import RESTORED, clear_leftovers, move_up, temp_folder
from tracio.base.user_files import GZIP_ERRORS
from tracio.control.settings import Settings
from tracio.control.vault import holds_deployment
from tracio.upkeep.backup import MANIFEST
from tracio.upkeep.carry_over import CONTROL_CHANGES, JOURNAL_CHANGES, PAIR_CHANGES, CarryOver


def restore(archive: Path, settings: Settings, *, replace: bool) -> list[str]:
    """Returns what to tell the operator."""
    directory = settings.directory
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    clear_leftovers(directory)
    if all(path.name == "lost+found" for path in directory.iterdir()):
        return _fill(archive, directory)
    if not holds_deployment(directory):
        raise OperatorError(f"{directory} is not empty, and is no tracio data directory; give the right --data-dir")
    if not replace:
        raise OperatorError(f"{directory} is not empty; add --replace to replace its events and profiles")
    if server := running_server(directory):
        raise OperatorError(f"tracio (process {server}) is using {directory}; stop it first")
    if os.geteuid() == 0 and (owner := directory.stat().st_uid):
        raise OperatorError(f"{directory} belongs to another user; run this under `sudo -u '#{owner}'`")
    lock = lock_directory(directory)
    try:
        return _replace(archive, settings, lock)
    finally:
        os.close(lock)


def _fill(archive: Path, directory: Path) -> list[str]:
    directory.chmod(0o700)
    with _unpacked(archive, directory) as (_, taken_at):
        return [
            f"Restored {directory} to the backup of {_shown(taken_at)}. Missing since then, and so to be repeated:",
            *(f"  - {changes}" for changes in (JOURNAL_CHANGES, CONTROL_CHANGES, PAIR_CHANGES)),
            "So are the later events and profiles. Redis and ClickHouse servers bring back what they still hold.",
            "If you still have the old data directory, even a damaged one, restore into that with --replace instead.",
        ]


def _replace(archive: Path, settings: Settings, lock: int) -> list[str]:
    directory = settings.directory
    with _unpacked(archive, directory) as (folder, taken_at), temp_folder(directory, "restore") as work:
        carry_over = CarryOver(settings, folder, work, int(taken_at) * 1000, lock)
        carry_over.run()
    lines = [f"Restored {directory} to the backup of {_shown(taken_at)}.", *carry_over.notes]
    if not carry_over.losses:
        return [*lines, "Later erasures, list changes, keys, people and undone pairs still hold."]
    losses = (f"  - {loss}" for loss in carry_over.losses)
    return [
        *lines,
        "Since then, these could not be carried over, so repeat them:",
        *losses,
        "The rest still holds.",
    ]


def _shown(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S} UTC"


@contextmanager
def _unpacked(archive: Path, directory: Path) -> Iterator[tuple[Path, float]]:
    """The backup's files and its time. Unless an error comes first, they then take their place in the directory."""
    with temp_folder(directory, "restore") as folder:
        try:
            with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
                taken_at = _unpack(tar, folder)
                while stream.read(1 << 20):  # gzip checks its CRC only at the end
                    pass
        except (tarfile.TarError, *GZIP_ERRORS, ValueError, KeyError) as error:
            raise OperatorError(f"{archive} is not a whole tracio backup: {error}") from None
        yield folder, taken_at
        for path in folder.glob("*.lock"):
            path.unlink()
        _sync(folder, *(path for path in folder.rglob("*") if not path.is_symlink()))
        folder.rename(directory / RESTORED)
        _sync(directory)
        move_up(directory / RESTORED)


def _sync(*paths: Path) -> None:
    """Without this, a power cut could leave neither the old data nor the new."""
    for path in paths:
        with opened_descriptor(path) as descriptor:
            os.fsync(descriptor)


def _unpack(tar: tarfile.TarFile, target: Path) -> float:
    """Returns the backup's time. Trusts no name: links are made last, so that nothing is written through one."""
    links: list[tuple[Path, str]] = []
    for number, member in enumerate(tar):
        name = PurePosixPath(member.name)
        if name.is_absolute() or ".." in name.parts or (number == 0) != (member.name == MANIFEST):
            raise ValueError(f"it holds {member.name!r}")
        path, contents = target / name, tar.extractfile(member) if member.isfile() else None
        if contents and number == 0:
            Format.BACKUP.require(int(json.loads(contents.read(4096))["format"]))
        elif contents:
            with open_private(path, "xb") as file:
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
    return tar.getmember(MANIFEST).mtime
