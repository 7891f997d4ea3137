"""The doctor's checks of the data directory's files and its disk."""

from collections.abc import Iterator
from pathlib import Path

from tracio.base.directory_lock import running_server
from tracio.base.disk import Disk
from tracio.base.errors import OperatorError
from tracio.base.temp_folders import leftovers
from tracio.control.document import PRIVATE_URL
from tracio.control.nodes import MEMBERS_FILE, Nodes, read_members
from tracio.control.settings import Settings
from tracio.events.ingest.batch import DamagedBatch, decode
from tracio.events.ingest.plan import DamagedPlan, read_plan
from tracio.events.ingest.spool import PLAN, SUFFIX
from tracio.migrations import m0002_spool
from tracio.processes.supervisor.aof import CUT_PREFIX, AppendOnlyFiles
from tracio.processes.supervisor.disk_guard import rewrite_bytes
from tracio.upkeep.diagnosis import Diagnosis

BY_ITSELF = "nothing: the server does so when it runs"


def check_files(settings: Settings) -> Iterator[Diagnosis]:
    directory, redis = settings.directory, AppendOnlyFiles(settings.directory)
    if not directory.exists():
        return
    for folder in leftovers(directory):
        text = f"an interrupted command left personal data in {folder}, which will be cleared"
        yield Diagnosis("warning", "files", text, BY_ITSELF)
    if read_members(directory) is None:
        yield Diagnosis("warning", "files", f"{directory / MEMBERS_FILE} is damaged, and will be replaced", BY_ITSELF)
    if any((directory / "rejected").glob("*")):
        remedy = f"the log says why; delete {directory / 'rejected'} once you have looked"
        yield Diagnosis("warning", "files", "some events were set aside", remedy)
    for path in (*directory.glob("control.damaged"), *redis.directory.glob(f"{CUT_PREFIX}*")):
        yield Diagnosis("warning", "files", f"a repair set {path} aside", "delete it once you have looked")
    if running_server(directory):
        redis.paths()  # the rest is being written, and the server reports what it meets
        return
    yield from _spool(directory / "spool")
    if tear := redis.check():
        yield Diagnosis("warning", "files", f"{tear.path} has a torn end, which will be cut off and kept", BY_ITSELF)


def check_disk(settings: Settings) -> Iterator[Diagnosis]:
    directory = settings.directory
    disk = Disk(next(path for path in (directory, *directory.parents) if path.exists()))
    free_mb = disk.free_bytes >> 20
    if disk.free_bytes < _floor_bytes(directory, disk) + disk.working_bytes:
        text = f"it is full or nearly so, with room for {free_mb:,} MB, so events are dropped"
        yield Diagnosis("error", "disk", text, f"free some space, or some inodes, on the disk of {directory}")
    elif free_mb < settings.spool_limit_mb:
        text = f"{free_mb:,} MB are free, and the spool may grow to {settings.spool_limit_mb:,}"
        yield Diagnosis("warning", "disk", text, "free some space, or lower spool_limit_mb")


def _floor_bytes(directory: Path, disk: Disk) -> int:
    """As the server has it, with room for a rewrite of the private Redis."""
    private = {"private": PRIVATE_URL} if running_server(directory) else {}
    infos = Nodes(directory).on_each(private, False, lambda client: client.info())[0]
    return disk.floor_bytes + sum(map(rewrite_bytes, infos.values()))


def _spool(folder: Path) -> Iterator[Diagnosis]:
    paths = sorted(folder.glob(f"[!.]*{SUFFIX}"))
    for path in paths:
        try:
            if m0002_spool.old_rows(path) is None:
                decode(path.read_bytes())
        except (DamagedBatch, OperatorError) as error:
            yield Diagnosis("warning", "files", f"{path} cannot be read, and will be set aside: {error}", BY_ITSELF)
    try:
        read_plan(folder / PLAN, {path.name for path in paths})
    except DamagedPlan:
        yield Diagnosis("warning", "files", f"{folder / PLAN} is damaged, so its events will be sent again", BY_ITSELF)
