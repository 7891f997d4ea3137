"""Brings what a used data directory has learned since a backup into that backup, once it is unpacked.

The backup gives the data: profiles and events. What restricts their use stays as it is now: the control document, the
journal and undone pairs. The first two are merged from every copy within reach, so one whole copy is enough.
"""

import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from tracio.base.errors import OperatorError
from tracio.control.document import PRIVATE_NODE, PRIVATE_URL
from tracio.control.nodes import FAILURES, Nodes
from tracio.control.registry import KEY
from tracio.control.settings import Settings
from tracio.control.vault import Unreadable, Vault
from tracio.events.ingest.spool import SUFFIX
from tracio.events.retention import STATE_FILE as RETENTION_FILE
from tracio.privacy.profiles import erase_again
from tracio.processes.supervisor.aof import AppendOnlyFiles
from tracio.stores.journal.entries import Kind
from tracio.stores.journal.erasures import Erasure, accounts_in
from tracio.stores.journal.opening import SET_ASIDE
from tracio.stores.journal.rows import FILE as JOURNAL_FILE
from tracio.upkeep.merged_journal import MergedJournal
from tracio.upkeep.pair_changes import carry_pair_changes
from tracio.upkeep.stopped_redis import private_redis

REDIS_TIMEOUT_S = 10.0
CONTROL_CHANGES = "revoked or rotated keys, removed people, and other changes to sites"
JOURNAL_CHANGES = "erasures, list changes, splits and sign-outs"
PAIR_CHANGES = "undone pairs"


class CarryOver:
    """Writes to `restored` and `work`. In the used directory, it does only what a start of its Redis does."""

    def __init__(self, settings: Settings, restored: Path, work: Path, taken_at_ms: int, lock: int) -> None:
        self.notes: list[str] = []
        self.losses: list[str] = []  # what could not be carried over, and why
        self._settings = settings
        self._used, self._restored, self._work = settings.directory, restored, work
        self._taken_at_ms = taken_at_ms
        self._lock = lock
        self._journal = MergedJournal(work, taken_at_ms)
        if not (restored / "secret").exists() and (self._used / "secret").is_file():
            shutil.copy(self._used / "secret", restored)
        try:
            self._vaults = [Vault(replace(settings, data_dir=str(restored)))]
            self._backed_up = self._control = self._vaults[0].read()
        except OperatorError as error:
            raise OperatorError(str(error).replace(str(restored), "the backup")) from None
        with suppress(OperatorError):  # it has lost its secret
            self._vaults.append(Vault(settings, read_only=True))

    def run(self) -> None:
        self._merge_copies()
        self._restore_events()
        self._restore_profiles()
        if (self._used / RETENTION_FILE).exists():
            (self._restored / RETENTION_FILE).unlink(missing_ok=True)

    def _merge_copies(self) -> None:
        files = [path for path in (self._used / "control", self._used / "control.spare") if path.is_file()]
        has_control = any([self._take_control(path.read_bytes()) for path in files])  # noqa: C419 - each is taken
        self._journal.add_file(self._restored)
        has_journal = self._journal.add_file(self._used)
        has_redis = self._take_from_redis()
        for is_whole, name, aside, changes in (
            (has_control, "control", "control.damaged", CONTROL_CHANGES),
            (has_journal, JOURNAL_FILE, SET_ASIDE, JOURNAL_CHANGES),
        ):
            if not is_whole and has_redis:
                self.losses.append(f"{changes} made while Redis was stopped: `{name}` was damaged")
            elif not is_whole:
                self.losses.append(f"{changes}: `{name}` was damaged, and no Redis within reach had a copy")
                if (self._used / name).is_file():
                    os.link(self._used / name, self._restored / aside)
        control = self._control
        if len(sites := [site for site in control.sites if not self._journal.is_removed(site.id)]) < len(control.sites):
            self._control = replace(control, sites=sites, revision=control.revision + 1)
        self._vaults[0].overwrite(self._control)
        self._journal.move_to(self._restored)

    def _take_control(self, sealed: bytes) -> bool:
        """Keeps the newest copy. Returns whether this one could be read."""
        for vault in self._vaults:
            with suppress(Unreadable):
                found = vault.open(sealed, str(self._used))
                if found.deployment != self._control.deployment:
                    raise OperatorError(
                        f"the backup is of another deployment than {self._used}; check the file and --data-dir, "
                        "or move that directory away and restore into an empty one"
                    )
                self._control = max(self._control, found, key=lambda control: control.revision)
                return True
        return False

    def _take_from_redis(self) -> bool:
        """Returns whether any node had a copy."""
        nodes, is_cluster = Nodes(self._used, REDIS_TIMEOUT_S), self._control.layout.is_cluster
        with ExitStack() as stack:
            urls = {name: url for name, url in self._control.nodes.items() if url != PRIVATE_URL}
            with suppress(OperatorError):  # its files are damaged
                if not is_cluster and AppendOnlyFiles(self._used).paths():
                    stack.enter_context(private_redis(self._used, self._lock))
                    urls[PRIVATE_NODE] = PRIVATE_URL
            copies = nodes.on_each(urls, is_cluster, lambda client: client.get(KEY))[0]
            return any([self._take_node(nodes, urls[name], sealed) for name, sealed in copies.items() if sealed])  # noqa: C419

    def _take_node(self, nodes: Nodes, url: str, sealed: bytes) -> bool:
        if not self._take_control(sealed):
            raise OperatorError(
                f"the secret does not open what {self._used} has in Redis, so its later changes would be lost; "
                "give the server's own with --secret-file or TRACIO_SECRET"
            )
        try:
            self._journal.add_node(nodes.client(url, self._control.layout.is_cluster), self._control.journal_key)
        except FAILURES:
            return False
        return True

    def _restore_events(self) -> None:
        """Events that still wait in the used spool are kept. Those of the backup's have long been in a server."""
        if self._settings.clickhouse or not (self._restored / "clickhouse").exists():
            self._leave_out("clickhouse", "spool", "rejected")
            self.notes.append("The events were left as they are; a ClickHouse server has backups of its own.")
            return
        for path in (*self._used.glob(f"spool/[!.]*{SUFFIX}"), *self._used.glob("rejected/*")):
            target = self._restored / path.relative_to(self._used)
            target.parent.mkdir(mode=0o700, exist_ok=True)
            with suppress(FileExistsError):
                os.link(path, target)
        if not carry_pair_changes(self._used, self._restored, self._work):
            self.losses.append(
                f"{PAIR_CHANGES}, and those that splits moved: the embedded ClickHouse was damaged or lost"
            )

    def _restore_profiles(self) -> None:
        control = self._control
        if PRIVATE_URL not in control.nodes.values():
            self._leave_out("redis")
            self.notes.append("The profiles were left as they are; a Redis server has backups of its own.")
        elif control.nodes.keys() != self._backed_up.nodes.keys() or not AppendOnlyFiles(self._restored).paths():
            self._leave_out("redis")
            self.notes.append("The profiles were left as they are, since the backup has none for today's ring.")
        else:
            nodes = Nodes(self._restored, REDIS_TIMEOUT_S)
            try:
                with private_redis(self._restored, self._lock), suppress(*FAILURES):
                    self._erase_again(nodes)
            except OperatorError as error:
                raise OperatorError(f"cannot use the backup's profiles, so nothing was changed: {error}") from None

    def _erase_again(self, nodes: Nodes) -> None:
        """The server would too, but only after its first decisions."""
        # Accounts first: visitors in an earlier release's backup must wait until the server has converted them.
        entries = self._journal.erasures
        accounts = accounts_in(each for each in entries if each.kind == Kind.ACCOUNT_ERASURE)
        visitors = [Erasure(each.site_id, each.key, each.at) for each in entries if each.kind == Kind.ERASURE]
        erase_again(nodes, self._control, [*accounts, *visitors])

    def _leave_out(self, *stores: str) -> None:
        for store in stores:
            if (self._restored / store).exists():
                shutil.rmtree(self._restored / store)
