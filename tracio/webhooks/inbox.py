"""The inbox: a second spool, for the events and decisions of sites with a webhook. It never waits for ClickHouse."""

import logging
import shutil
from collections import deque
from pathlib import Path

from tracio._core.base.limits import BATCH_EVENTS, BATCH_MS
from tracio._core.events.row import ROW_FORMAT
from tracio._core.events.rows import RowFormat
from tracio.base.clock import now_ms
from tracio.base.disk import Disk
from tracio.base.logs import ThrottledLog
from tracio.base.periodic import Periodic
from tracio.base.shared_memory import InboxCells, SharedMemory
from tracio.control.document import Control, Site
from tracio.control.vault import Vault
from tracio.events.ingest.batch import Batch
from tracio.events.ingest.spool import Spool

log = logging.getLogger(__name__)

MAX_INBOX_BYTES = 256 << 20
MAX_UNWRITTEN_DECISIONS = 20_000
IDLE_REST_S = 60.0  # a decision cuts it short
FLOORS_LEFT_FREE = 2  # so that on a filling disk webhooks give way well before events do

DECISION_FORMAT = RowFormat([*ROW_FORMAT.columns[:3], ("answer", "String")])
_SITE = slice(0, 4)


def folder_of(directory: Path) -> Path:
    return directory / "webhooks"


def open_spool(directory: Path) -> Spool:
    folder_of(directory).mkdir(mode=0o700, exist_ok=True)
    return Spool(folder_of(directory))


def clear(directory: Path) -> None:
    """Deletes the inbox and the queue. No process may be using them."""
    shutil.rmtree(folder_of(directory), ignore_errors=True)


def spare_bytes(disk: Disk, shared: SharedMemory) -> int:
    """What webhooks may still take of the disk."""
    return disk.free_bytes - FLOORS_LEFT_FREE * int(shared.host.disk_floor_bytes)


class Inbox:
    """One process's way in. It reads and writes files, so it belongs to a thread that may wait."""

    def __init__(self, vault: Vault, shared: SharedMemory, cells: InboxCells, *, decisions: bool = False) -> None:
        self._vault = vault
        self._disk = Disk(vault.directory)
        self._shared = shared
        self._cells = cells
        self._decisions = decisions
        self._known: tuple[Control | None, frozenset[bytes]] = None, frozenset()
        self._throttled_log = ThrottledLog(log)

    def sites(self) -> frozenset[bytes]:
        """Those with a webhook of this kind, as their rows begin."""
        control = self._vault.current()
        if control is not self._known[0]:
            wanted = [site for site in control.sites for each in site.webhooks if each.decisions == self._decisions]
            self._known = control, frozenset(site.id.to_bytes(4, "little") for site in wanted)
        return self._known[1]

    def offer(self, batch: Batch) -> None:
        """Keeps the rows that some webhook may want."""
        if (sites := self.sites()) and (rows := [row for row in batch.split() if row[_SITE] in sites]):
            self._add(Batch.of(rows, batch.row_format))

    def drop(self, count: int, reason: str) -> None:
        self._cells.dropped += count
        self._throttled_log.error(
            "dropping what webhooks should get", extra={"reason": reason, "dropped": self._cells.dropped}
        )

    def _add(self, batch: Batch) -> None:
        try:
            if self._shared.inbox_bytes + len(batch.rows) > MAX_INBOX_BYTES:
                self.drop(batch.size, "the webhook sender is too far behind")
            elif len(batch.rows) > spare_bytes(self._disk, self._shared):
                self.drop(batch.size, "the disk is nearly full")
            else:
                self._cells.added_bytes += open_spool(self._vault.directory).add(batch)
        except OSError as error:
            self.drop(batch.size, str(error))


class DecisionRelay(Periodic):
    """Takes decisions from a decider's event loop to the inbox."""

    def __init__(self, vault: Vault, shared: SharedMemory, cells: InboxCells) -> None:
        super().__init__("decision relay", self._flush, BATCH_MS / 1000, last_round=True)
        self._inbox = Inbox(vault, shared, cells, decisions=True)
        self._rows: deque[bytes] = deque()
        self._is_idle = False

    def hear(self, site: Site, visitor_id: str, answer: bytes) -> None:
        if not any(each.decisions for each in site.webhooks):
            return
        if len(self._rows) < MAX_UNWRITTEN_DECISIONS:
            self._rows.append(DECISION_FORMAT.pack(site.id, visitor_id, now_ms(), answer))
            if self._is_idle:
                self.wake()
        else:
            self._inbox.drop(1, "the disk is too slow")

    def _flush(self) -> float | None:
        self._is_idle = True  # before the look, so that a decision that comes meanwhile wakes it
        while count := min(len(self._rows), BATCH_EVENTS):
            self._is_idle = False
            self._inbox.offer(Batch.of([self._rows.popleft() for _ in range(count)], DECISION_FORMAT))
        return IDLE_REST_S if self._is_idle else None
