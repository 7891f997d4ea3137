"""Takes erased visitors, erased accounts and removed sites out of the files that wait for ClickHouse."""

import math
import time
from collections import OrderedDict
from collections.abc import Collection, Iterable
from pathlib import Path

from tracio.base.errors import OperatorError
from tracio.base.files import settled_version_of, write_atomically
from tracio.events.ingest.batch import Batch, DamagedBatch, decode, encode, is_cut
from tracio.events.ingest.erased_names import is_owned, without_names
from tracio.events.ingest.spool import Spool
from tracio.stores.journal.accounts import ErasedAccounts
from tracio.stores.journal.erasures import ErasureLog
from tracio.stores.journal.rows import FILE

BLANK_SITE = 0  # no site has this ID
REMEMBER_S = 600  # after the purge, for a row that a stalled worker hands in late
MAX_REMEMBERED = 100_000  # the purge deletes from ClickHouse whatever this lets through

_SITE, _VISITOR, _TIME = slice(0, 4), slice(0, 24), slice(24, 32)


class Scrubber:
    """Belongs to the writer's thread. While nothing is being erased, it reads no file."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._log = ErasureLog(spool.path.parent)
        self._log_path = spool.path.parent / FILE
        self._version: object = None
        self._erased: OrderedDict[bytes, float] = OrderedDict()  # how a row starts, and until when to look for it
        self._accounts: dict[int, ErasedAccounts] = {}  # by site
        self._clean: set[str] = set()
        self._is_sweep_due = False

    def scrub(self, names: Collection[str], planned: Collection[str]) -> int:
        """Returns the number of events taken out. `planned` are the files of an insert that may have succeeded."""
        self._follow_log()
        if not self._erased and not self._accounts:
            return 0
        taken = sum(self._scrub(self._spool.path / name, name in planned) for name in names if name not in self._clean)
        self._clean = set(names)
        while len(self._erased) > MAX_REMEMBERED or next(iter(self._erased.values()), math.inf) < time.monotonic():
            self._erased.popitem(last=False)
        return taken

    def _follow_log(self) -> None:
        """Reads the same pending erasures as the purger does, so it learns of each before that one is purged."""
        version = settled_version_of(self._log_path)
        if version == self._version:
            return
        marks = [each.site_id.to_bytes(4, "little") + each.visitor_id.encode() for each in self._log.unpurged()]
        self._is_sweep_due |= any(mark not in self._erased for mark in marks)
        accounts = self._log.unpurged_accounts_by_site()
        self._is_sweep_due |= bool(accounts) and accounts is not self._accounts
        self._accounts = accounts
        for mark in marks:
            self._erased[mark] = time.monotonic() + REMEMBER_S
            self._erased.move_to_end(mark)
        if self._is_sweep_due:
            self._clean = set()
            for path in self._spool.rejected.glob("*.batch"):
                self._scrub_rejected(path, marks)
            self._is_sweep_due = False
        self._version = version

    def _scrub(self, path: Path, is_planned: bool) -> int:
        """In a planned file a blank row replaces an erased one: a retry is only recognised by the same blocks."""
        try:
            batch = decode(path.read_bytes())
        except (DamagedBatch, OperatorError):
            return 0  # the writer reports it
        rows, blank = batch.split(), batch.row_format.blank_row()
        erased = {row for row in rows if row[_VISITOR] in self._erased or row[_SITE] in self._erased}
        changed = {}
        for row in rows if self._accounts else ():
            accounts = self._accounts.get(int.from_bytes(row[_SITE], "little"))
            if accounts and int.from_bytes(row[_TIME], "little") <= accounts.latest_ms:
                if path.parent == self._spool.rejected and is_owned(accounts, batch.row_format, row):
                    erased.add(row)  # no purge will reach it
                changed[row] = without_names(accounts, batch.row_format, row)
        changed |= {row: _blanked(row, blank) for row in erased}
        kept = [changed.get(row, row) for row in rows if is_planned or row not in erased]
        if kept != rows:
            write_atomically(path, encode(Batch.of(kept, batch.row_format)), durable=False)
        return len(erased)

    def _scrub_rejected(self, path: Path, marks: Iterable[bytes]) -> None:
        """A damaged file cannot be taken apart, so one that names an erased visitor or account goes whole."""
        self._scrub(path, is_planned=False)
        data = path.read_bytes()
        names_account = _is_damaged(data) and any(accounts.are_in(data) for accounts in self._accounts.values())
        if names_account or any(mark in data for mark in marks if len(mark) > _SITE.stop):
            path.unlink()


def _is_damaged(data: bytes) -> bool:
    try:
        decode(data)
    except (DamagedBatch, OperatorError):
        return True
    return is_cut(data)


def _blanked(row: bytes, blank: bytes) -> bytes:
    """Nothing is left but the time, which decides the partition."""
    return blank[: _TIME.start] + row[_TIME] + blank[_TIME.stop :]
