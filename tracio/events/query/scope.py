"""One site's events, as its keys may see them. Every query of them goes through here."""

from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Any

from tracio._core.events.event_id import EventIds
from tracio.base.clock import DAY_MS, now_ms
from tracio.base.sql import template
from tracio.control.document import Site
from tracio.events.query.erased import ALL_TIME, AccountsSql, Span
from tracio.events.query.stored import NO_VISITOR, Key
from tracio.stores.clickhouse.database import Database, Limits
from tracio.stores.journal.accounts import ErasedAccounts
from tracio.stores.journal.erasures import ErasureLog

YOUNG_MS = 300_000  # an event this young that ClickHouse lacks may only be on its way

# Few threads each, so that however heavy a query is, identification keeps its cores.
# A look-up reads a granule or so of each part, which PREWHERE would only read in two steps.
LOOKUP: Limits = {
    "max_threads": 2,
    "max_execution_time": 2,
    "max_memory_usage": 512 << 20,
    "optimize_move_to_prewhere": 0,
}
SCAN: Limits = {"max_threads": 1, "max_execution_time": 10, "max_memory_usage": 1024 << 20}
WIDE_SCAN: Limits = {**SCAN, "max_threads": 2}  # for a page that waits for several in a row

ids_of = lru_cache(maxsize=1024)(EventIds)
_NO_ACCOUNTS = ErasedAccounts()


class SiteEvents:
    """Lasts for one request. Its queries block, and raise DatabaseError."""

    def __init__(self, database: Database, erasures: ErasureLog, site: Site) -> None:
        self.site = site
        self.ids = ids_of(site.hash_key)
        self.oldest_ms = max(now_ms() - site.retention_days * DAY_MS, 0)
        self._database = database
        self._erasures = erasures

    def anew(self) -> "SiteEvents":
        """For work that serves several requests: it knows of every erasure that any of them could."""
        return SiteEvents(self._database, self._erasures, self.site)

    def query(self, name: str, limits: Limits | None, /, **values: Any) -> list[dict[str, Any]]:
        """`timestamps`, or `start` with `end`, must bound the time of every event that the query reads."""
        visible = {
            "site": self.site.id,
            "no_visitor": NO_VISITOR,
            "oldest": self.oldest_ms,
            "erased": self._being_erased,
            "span": _span_of(values),
        }
        accounts = AccountsSql(self.site.id, self.erased_accounts)
        return self._database.query(template(__package__, name), limits, **visible, erased_accounts=accounts, **values)

    def parse(self, event_id: str) -> Key | None:
        parsed = self.ids.parse(event_id)
        return Key(*parsed) if parsed else None

    def is_gone(self, key: Key) -> bool:
        """Whether waiting for the event is in vain."""
        if key.timestamp < self.oldest_ms or self.erased([key.visitor_id]):
            return True
        is_young = now_ms() - key.timestamp < YOUNG_MS
        since = self._erasures.accounts_since(self.site.id, key.timestamp) if is_young else ()
        return any(key[1:] in each.events for each in since)

    def erased(self, visitor_ids: Collection[str]) -> set[str]:
        return self._erasures.among(self.site.id, visitor_ids)

    @cached_property
    def erased_accounts(self) -> ErasedAccounts:
        """Those that ClickHouse may still hold."""
        return self._erasures.unpurged_accounts_by_site().get(self.site.id, _NO_ACCOUNTS)

    @cached_property
    def _being_erased(self) -> list[str]:
        pending = self._erasures.unpurged()
        return [each.visitor_id for each in pending if each.site_id == self.site.id and not each.is_removal]


def _span_of(values: dict[str, Any]) -> Span:
    if timestamps := values.get("timestamps"):
        return min(timestamps), max(timestamps)
    return (values["start"], values["end"]) if "end" in values else ALL_TIME
