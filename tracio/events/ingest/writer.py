"""The writer: spool files to ClickHouse, each event once."""

import asyncio
import errno
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import Future

import msgspec

from tracio.base.clock import now_ms
from tracio.base.disk import Disk
from tracio.base.errors import OperatorError
from tracio.base.files import write_atomically
from tracio.base.logs import ThrottledLog
from tracio.base.periodic import Periodic
from tracio.base.shared_memory import SharedMemory
from tracio.events.ingest.batch import Batch, DamagedBatch, decode, encode, is_cut
from tracio.events.ingest.pause import writing
from tracio.events.ingest.plan import DamagedPlan, Plan, read_plan
from tracio.events.ingest.scrub import Scrubber
from tracio.events.ingest.spool import PLAN, Spool, spooled_ms
from tracio.stores.clickhouse.database import Database
from tracio.stores.clickhouse.schema.catalog import DatabaseError
from tracio.stores.clickhouse.schema.spooled import ROWS_BY_TABLE, table_of

log = logging.getLogger(__name__)

MAX_INSERT_BYTES = 48 << 20
MAX_INSERT_FILES = 2000
NO_SUCH_COLUMN = 16  # ClickHouse's error code
MIN_REST_S = 0.02
RETRY_S = 1.0
START_WAIT_S = 15.0  # whoever waits for the writer allows it this much more while it starts
# An insert has a fixed cost, so the writer rests for a multiple of the last one's time and lets batches gather.
REST_PER_WORK = 20
MAX_REST_S = 2.0  # a reader on this host cuts it short
MAX_SHARED_REST_S = 0.8  # a reader on another host cannot, and waits for two seconds at most

_VISITOR_ID = slice(4, 24)  # of every row


class Writer(Periodic):
    """One insert at a time. Its files and its token are on disk first, so that a retry resends exactly the same.

    At a stop it writes what is left, if ClickHouse takes it in time. The rest waits in the spool for the next start.
    """

    def __init__(self, spool: Spool, database: Database, shared: SharedMemory) -> None:
        super().__init__("writer", self._round, last_round=True)
        self._spool = spool
        self._database = database
        self._shared = shared
        self._plan_path = spool.path / PLAN
        self._disk = Disk(spool.path)
        self._round_end = _shared_future()
        self._throttled_log = ThrottledLog(log)
        self._is_failing = False
        self._scrubber = Scrubber(spool)
        self.written_until_ms = 0  # ClickHouse has every batch that was spooled before this

    @property
    def is_starting(self) -> bool:
        """Its first round, which makes or migrates the tables, has neither ended nor failed."""
        return not self.written_until_ms and not self._is_failing

    @property
    def is_failing(self) -> bool:
        return self._is_failing

    async def next_round(self, timeout_s: float) -> None:
        """Wakes the writer, and waits at most that long until it has ended a round, well or badly."""
        round_end = asyncio.wrap_future(self._round_end)
        self.wake()
        await asyncio.wait([round_end], timeout=timeout_s)

    def _round(self) -> float:
        has_backlog = True
        while has_backlog:
            is_last, started = self.stopping.is_set(), time.monotonic()
            try:
                with writing(self._spool.path.parent):
                    has_backlog = self.write_some()
            except (DatabaseError, OperatorError, OSError) as error:
                self._report(error)
                self._end_round()
                if not is_last:
                    self.stopping.wait(RETRY_S)  # no reader may cut this rest short
                return 0.0
            self._end_round()
        longest_s = MAX_SHARED_REST_S if self._database.is_shared else MAX_REST_S
        return min(max(REST_PER_WORK * (time.monotonic() - started), MIN_REST_S), longest_s)

    def _end_round(self) -> None:
        self._shared.host.written_until_ms = self.written_until_ms
        ended, self._round_end = self._round_end, _shared_future()
        ended.set_result(None)

    def write_some(self) -> bool:
        """One insert. Returns whether more was already waiting."""
        added, scanned_ms = self._shared.spool_added_bytes, self._shared.spooled_until_ms(now_ms())
        waiting = self._spool.scan()
        self._shared.host.spool_base_bytes = sum(waiting.values()) - added
        resumed = self._resume(waiting)
        self._shared.host.events_erased += self._scrubber.scrub(waiting, resumed.names if resumed else ())
        self._database.prepare()
        if not waiting:
            self.written_until_ms = scanned_ms
            return False
        if not self._database.is_shared and self._disk.is_full:
            raise OperatorError("the disk is full; free some space")
        token, names = msgspec.structs.astuple(resumed or self._plan(waiting))
        for number, batch in enumerate(_by_row_format(map(self._read, names))):
            self._insert(batch, f"{token}.{number}" if number else token)
        for name in names:
            (self._spool.path / name).unlink()
            self._shared.host.spool_base_bytes -= waiting[name]
        self._plan_path.unlink(missing_ok=True)
        self._shared.host.last_insert_ms = now_ms()
        left = waiting.keys() - names
        self.written_until_ms = min(spooled_ms(min(left)), scanned_ms) if left else scanned_ms
        if self._is_failing:
            self._is_failing = False
            log.info("ClickHouse takes events again")
        return len(names) < len(waiting)

    def _resume(self, waiting: dict[str, int]) -> Plan | None:
        """The insert that was under way, if any. Files are deleted only after it, so a missing one means it is done."""
        try:
            plan = read_plan(self._plan_path, waiting)
        except DamagedPlan as error:
            message = "the record of the last insert is damaged; its events are sent again, so rollups may overcount"
            log.error(message, extra={"file": self._plan_path, "reason": str(error)})
            self._plan_path.unlink()
            return None
        if plan is None or all(name in waiting for name in plan.names):
            return plan
        for name in plan.names:
            if waiting.pop(name, None) is not None:
                (self._spool.path / name).unlink()
        self._plan_path.unlink()
        return None

    def _plan(self, waiting: dict[str, int]) -> Plan:
        # The embedded ClickHouse needs room for the rows, in several tables, before their files can go.
        limit = MAX_INSERT_BYTES if self._database.is_shared else min(MAX_INSERT_BYTES, self._disk.free_bytes // 4)
        names, total = [], 0
        for name, size in waiting.items():
            names.append(name)
            total += size
            if total >= limit or len(names) == MAX_INSERT_FILES:
                break
        plan = Plan(secrets.token_hex(16), names)
        try:
            write_atomically(self._plan_path, msgspec.json.encode(plan), durable=False)
        except OSError:
            # On a full disk only draining makes room. One file, with its name as the token, needs no record.
            return Plan(names[0], names[:1])
        return plan

    def _read(self, name: str) -> Batch:
        try:
            batch = decode(data := (self._spool.path / name).read_bytes())
        except (DamagedBatch, OperatorError, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.EIO:
                raise
            if self._spool.link_aside(name):
                self._shared.host.spool_files_set_aside += 1
                facts = {"file": self._spool.rejected / name, "reason": str(error)}
                log.error("set aside a spool file that cannot be read", extra=facts)
            return Batch(b"", 0)
        if is_cut(data):
            log.warning(
                "a spool file was cut short; its whole events are kept", extra={"file": name, "kept": batch.size}
            )
        return batch

    def _insert(self, batch: Batch, token: str) -> None:
        """Halves a batch that ClickHouse rejects until the event at fault is alone."""
        table = table_of(batch.row_format)
        try:
            self._database.insert(batch.row_format, batch.rows, token)
            self._shared.host.events_written += batch.size if table == "events" else 0
        except DatabaseError as error:
            # A column of this release that the table lacks is the table's fault, and the events wait for it.
            known = set(ROWS_BY_TABLE[table].columns)
            is_foreign = error.code == NO_SUCH_COLUMN and not known.issuperset(batch.row_format.columns)
            if not error.blames_data and not is_foreign:
                raise
            if batch.size == 1 or is_foreign:
                path = self._spool.set_aside(f"{token}.batch", encode(batch))
                self._shared.host.events_rejected += batch.size
                what = "events with a column that the table lacks" if is_foreign else "an event that ClickHouse rejects"
                log.error("set aside %s", what, extra={"file": path, "events": batch.size, "reason": str(error)})
                return
            rows = batch.split()
            if len(by_shard := self._by_shard(rows)) > 1:
                for own in by_shard:  # under the same token, which a shard that has stored its rows knows
                    self._insert(Batch.of(own, batch.row_format), token)
                return
            for side, half in enumerate((rows[: len(rows) // 2], rows[len(rows) // 2 :])):
                self._insert(Batch.of(half, batch.row_format), f"{token}-{side}")

    def _by_shard(self, rows: list[bytes]) -> list[list[bytes]]:
        visitor_ids = list({row[_VISITOR_ID] for row in rows})
        shards = dict(zip(visitor_ids, self._database.shards_of(visitor_ids), strict=True))
        groups = defaultdict(list)
        for row in rows:
            groups[shards[row[_VISITOR_ID]]].append(row)
        return list(groups.values())

    def _report(self, error: Exception) -> None:
        self._is_failing = True
        self._shared.host.insert_failures += 1
        self._database.recheck()
        facts = {"reason": str(error), "remedy": "`tracio doctor` says how to fix it"}
        self._throttled_log.error("cannot write to ClickHouse; events wait in the spool", extra=facts)


def _shared_future() -> Future[None]:
    """One that no waiter can cancel for the others."""
    future = Future[None]()
    future.set_running_or_notify_cancel()
    return future


def _by_row_format(batches: Iterable[Batch]) -> Iterator[Batch]:
    """One batch for each release's columns, in an order that a retry repeats."""
    groups = defaultdict(list)
    for batch in batches:
        if batch.size:
            groups[batch.row_format].append(batch)
    for row_format, group in groups.items():
        yield Batch(b"".join(batch.rows for batch in group), sum(batch.size for batch in group), row_format)
