"""One site's events, as its keys may see them. Every query of them goes through here."""

from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Any

from tracio._core.events.event_id import EventIds
from tracio.clock import DAY_MS, HOUR_MS, now_ms
from tracio.config.control import Site
from tracio.events.backends.database import Database, Limits
from tracio.events.query.stored import Key
from tracio.journal.erasures import ErasureLog
from tracio.sql import template

WINDOWS_MS = (300_000, HOUR_MS, DAY_MS)  # of velocity
MAX_FETCHED_ROWS = 500  # to be counted in Python
FETCHED_PER_SUBJECT = 30  # more, for each further visitor, address or linked ID in one query
MAX_HIDDEN_FROM_COUNTS = 2_000  # more would pass ClickHouse's limit on a query's length; the purge catches up
MAX_HIDDEN_EVENTS = 5_000  # of erased accounts, for the same reason

# Few threads each, so that however heavy a query is, identification keeps its cores.
# A look-up reads a granule or so of each part, which PREWHERE would only read in two steps.
LOOKUP: Limits = {
    "max_threads": 2,
    "max_execution_time": 2,
    "max_memory_usage": 512 << 20,
    "optimize_move_to_prewhere": 0,
}
FETCH: Limits = {**LOOKUP, "max_threads": 1}  # of a few rows, which a second thread would only be handed
SCAN: Limits = {"max_threads": 1, "max_execution_time": 10, "max_memory_usage": 1024 << 20}
WIDE_SCAN: Limits = {**SCAN, "max_threads": 2}  # for a page that waits for several in a row

_ids_of = lru_cache(maxsize=1024)(EventIds)


def few_rows(subjects: Collection[object]) -> int:
    """Fewer rows than this are quicker to fetch than to have ClickHouse count."""
    return MAX_FETCHED_ROWS + FETCHED_PER_SUBJECT * (len(subjects) - 1)


class SiteEvents:
    """Lasts for one request. Its queries block, and raise DatabaseError."""

    def __init__(self, database: Database, erasures: ErasureLog, site: Site) -> None:
        self.site = site
        self.ids = _ids_of(site.hash_key)
        self.oldest_ms = max(now_ms() - site.retention_days * DAY_MS, 0)
        self.nearby_updates: list[dict[str, Any]] | None = None  # see lookup.py
        self.history: list[dict[str, Any]] | None = None  # see search.py
        self._database = database
        self._erasures = erasures

    def anew(self) -> "SiteEvents":
        """For work that serves several requests: it knows of every erasure that any of them could."""
        return SiteEvents(self._database, self._erasures, self.site)

    def query(self, name: str, limits: Limits | None, /, **values: Any) -> list[dict[str, Any]]:
        visible = {"site": self.site.id, "oldest": self.oldest_ms, "erased": self._being_erased}
        return self._database.query(template(__package__, name), limits, **visible, **self._accounts_going, **values)

    def parse(self, event_id: str) -> Key | None:
        parsed = self.ids.parse(event_id)
        return Key(*parsed) if parsed else None

    def is_gone(self, key: Key) -> bool:
        if key.timestamp < self.oldest_ms or self.erased([key.visitor_id]):
            return True
        return any(key[1:] in each.events for each in self._erasures.accounts_since(self.site.id, key.timestamp))

    def erased(self, visitor_ids: Collection[str]) -> set[str]:
        return self._erasures.among(self.site.id, visitor_ids)

    @cached_property
    def _accounts_going(self) -> dict[str, Any]:
        pending = [each for each in self._erasures.unpurged_accounts() if each.site_id == self.site.id]
        return {
            "erased_events": [event for each in pending for event in each.events][:MAX_HIDDEN_EVENTS],
            "erased_accounts": {each.name_hash for each in pending},
            "erased_until": max((each.erased_at for each in pending), default=0),
        }

    @cached_property
    def _being_erased(self) -> list[str]:
        pending = (each for each in self._erasures.unpurged() if each.site_id == self.site.id and not each.is_removal)
        return [each.visitor_id for each in pending][-MAX_HIDDEN_FROM_COUNTS:]
