"""The writer: spool files to ClickHouse, each event once."""

import asyncio
import errno
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Executor, Future

import msgspec

from tracio._core.events.columns import Columns
from tracio._core.events.rows import RowFormat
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
MIN_REST_S = 0.2
RETRY_S = 1.0
START_WAIT_S = 15.0  # whoever waits for the writer allows it this much more while it starts
# An insert has a fixed cost, so the writer rests for a multiple of the last one's time and lets batches gather.
REST_PER_WORK = 100
MAX_REST_S = 2.0  # a reader on this host cuts it short
MAX_SHARED_REST_S = 0.8  # a reader on another host cannot, and waits for two seconds at most
MAX_LAG_MS = 5_000  # further behind than this, the writer stops giving way to other work

_VISITOR_ID = slice(4, 24)  # of every row


class Writer(Periodic):
    """One insert at a time. Its files and its token are on disk first, so that a retry resends exactly the same.

    At a stop it writes what is left, if ClickHouse takes it in time. The rest waits in the spool for the next start.
    """

    def __init__(self, spool: Spool, database: Database, shared: SharedMemory, background: Executor) -> None:
        """`background` has a thread of low priority, which inserts unless someone waits or the writer is behind."""
        super().__init__("writer", self._round, last_round=True)
        self._spool = spool
        self._database = database
        self._shared = shared
        self._background = background
        self._is_awaited = False
        self._columns: dict[RowFormat, Columns] = {}  # the last insert's, for their memory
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

    def wake(self) -> None:
        self._is_awaited = True
        super().wake()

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
                    has_backlog = self.write_in_turn()
            except (DatabaseError, OperatorError, OSError) as error:
                self._report(error)
                self._end_round()
                if not is_last:
                    self.stopping.wait(RETRY_S)  # no reader may cut this rest short
                return 0.0
            self._end_round()
        longest_s = MAX_SHARED_REST_S if self._database.is_shared else MAX_REST_S
        return min(max(REST_PER_WORK * (time.monotonic() - started), MIN_REST_S), longest_s)

    def write_in_turn(self) -> bool:
        """The first round stays in the background, as the threads that ClickHouse then starts inherit its priority."""
        is_awaited, self._is_awaited = self._is_awaited, False
        if self.written_until_ms and (is_awaited or now_ms() - self.written_until_ms > MAX_LAG_MS):
            return self.write_some()
        return self._background.submit(self.write_some).result()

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
            self._columns = {}
            self.written_until_ms = scanned_ms
            return False
        if not self._database.is_shared and self._disk.is_full:
            raise OperatorError("the disk is full; free some space")
        token, names = msgspec.structs.astuple(resumed or self._plan(waiting))
        for number, (columns, own_names) in enumerate(self._gather(names).items()):
            self._insert(columns, f"{token}.{number}" if number else token, map(self._read, own_names))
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

    def _gather(self, names: list[str]) -> dict[Columns, list[str]]:
        """The files' rows by table and release, with the names of their files, in an order that a retry repeats."""
        used, self._columns, sources = self._columns, {}, defaultdict(list)
        for name in names:
            if (batch := self._read(name)).size:
                if (columns := self._columns.get(batch.row_format)) is None:
                    columns = self._columns[batch.row_format] = used.get(batch.row_format) or Columns(batch.row_format)
                    columns.clear()
                columns.add(batch.rows)
                sources[columns].append(name)
        return sources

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

    def _insert(self, columns: Columns, token: str, batches: Iterable[Batch]) -> None:
        """If ClickHouse rejects it, reads the same rows from `batches`, and halves them until the faulty is alone."""
        row_format, table = columns.row_format, table_of(columns.row_format)
        try:
            self._database.insert_columns(columns, token)
            self._shared.host.events_written += columns.size if table == "events" else 0
        except DatabaseError as error:
            # A column of this release that the table lacks is the table's fault, and the events wait for it.
            known = set(ROWS_BY_TABLE[table].columns)
            is_foreign = error.code == NO_SUCH_COLUMN and not known.issuperset(row_format.columns)
            if not error.blames_data and not is_foreign:
                raise
            rows = [row for batch in batches for row in batch.split()]
            if len(rows) <= 1 or is_foreign:
                path = self._spool.set_aside(f"{token}.batch", encode(Batch.of(rows, row_format)))
                self._shared.host.events_rejected += len(rows)
                what = "events with a column that the table lacks" if is_foreign else "an event that ClickHouse rejects"
                log.error("set aside %s", what, extra={"file": path, "events": len(rows), "reason": str(error)})
                return
            if len(by_shard := self._by_shard(rows)) > 1:
                parts = [(own, token) for own in by_shard]  # a shard that has stored its rows knows the token
            else:
                parts = [(rows[: len(rows) // 2], f"{token}-0"), (rows[len(rows) // 2 :], f"{token}-1")]
            for own, own_token in parts:
                batch = Batch.of(own, row_format)
                self._insert(Columns(row_format, batch.rows), own_token, [batch])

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
