"""Pairs, from `event_links` into their own table. The storage of each event that confirmed one becomes trusted.

It skips the links that the table has, so it can run again for decisions that an earlier release left in a spool.
"""

from collections.abc import Iterator
from typing import Any

from tracio.base.sql import template
from tracio.decisions import pair_table
from tracio.decisions.pair_changes import number_of
from tracio.decisions.pair_table import Row, known_row
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Key
from tracio.privacy.mutations import CHECK
from tracio.stores.clickhouse.database import Database
from tracio.stores.clickhouse.schema.catalog import Catalog
from tracio.stores.clickhouse.schema.operations import Stamp
from tracio.stores.clickhouse.schema.spooled import PairState

ACCOUNTS_PER_QUERY = 1_000
ROWS_PER_QUERY = 2_000
_DONE = Stamp("schema_migrations", "number", 1007)  # apart from the numbers of the schema's own migrations


def migrate(database: Database, sites: list[SiteEvents], spooled_since_ms: int | None, until_ms: int) -> None:
    """Blocks, and raises DatabaseError."""
    database.prepare()
    is_done = _DONE.is_done(Catalog(database))
    if is_done and spooled_since_ms is None:
        return
    for events in sites:
        span = {"since_us": (spooled_since_ms or 0) * 1000 * is_done, "until_us": until_ms * 1000}
        for links in _links(database, events, span):
            pair_table.add(events, list(_rows(database, events, links)))
    if not is_done:
        database.run(_DONE.sql(database.topology))


def _links(database: Database, events: SiteEvents, span: dict[str, int]) -> Iterator[list[dict[str, Any]]]:
    after = ""
    while found := _query(database, events, "accounts", after=after, limit=ACCOUNTS_PER_QUERY, **span):
        names = [row["linked_id"] for row in found]
        numbers = [number_of(events.site, name) for name in names]
        links = _query(database, events, "links", names=names, numbers=numbers, **span)
        yield from (links[start : start + ROWS_PER_QUERY] for start in range(0, len(links), ROWS_PER_QUERY))
        after = names[-1]


def _rows(database: Database, events: SiteEvents, links: list[dict[str, Any]]) -> Iterator[Row]:
    """A link that a split has carried has its event's time, and the low half of its storage in place of the suffix."""
    visitor_ids = {each for link in links for each in link["visitor_ids"]}
    found = _query(database, events, "storages", visitor_ids=visitor_ids, times={link["timestamp"] for link in links})
    storages = {(e["timestamp"], mark): e["lineage"] for e in found for mark in (e["suffix"], e["lineage"] % 2**32)}
    known_us: dict[int, int] = {}
    for link in links:
        account, key = (
            number_of(events.site, link["linked_id"]),
            Key(link["visitor_id"], link["timestamp"], link["suffix"]),
        )
        if events.erased_accounts.erasure_of(link["linked_id"].encode(), link["changed_us"] // 1000):
            continue
        known_us[account] = min(link["changed_us"], known_us.get(account, link["changed_us"]))
        storage = storages.get(key[1:], 0)
        state = PairState.RETRACTED if not link["holds"] else PairState.TRUSTED if storage else PairState.PAIRED
        yield Row(account, key, storage, state, link["changed_us"])
    yield from (known_row(*each) for each in known_us.items())


def _query(database: Database, events: SiteEvents, name: str, /, **values: Any) -> list[dict[str, Any]]:
    return database.query(template(__package__, f"m0005/{name}"), CHECK, site=events.site.id, **values)
