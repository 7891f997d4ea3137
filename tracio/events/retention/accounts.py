"""Takes erased accounts out of ClickHouse: their events whole, and their names from the events of others."""

from collections.abc import Sequence
from typing import Any

from tracio.events.backends.database import Database
from tracio.events.retention.mutations import CHECK, Mutations
from tracio.journal.erasures import AccountErasure
from tracio.schema.tables import Holds, tables_of
from tracio.sql import template

MAX_ACCOUNTS = 200  # in one call
ROWS_PER_MUTATION = 5_000


def purge_accounts(database: Database, mutations: Mutations, erasures: Sequence[AccountErasure]) -> None:
    """A table goes after those whose rows it leads to, so a purge that is cut short can be done again."""

    def named(column: str, clock: str = "timestamp") -> str:
        ticks_per_ms = 1 if clock == "timestamp" else 1000
        return _sql("named", erasures=erasures, column=column, clock=clock, ticks_per_ms=ticks_per_ms)

    def purge_found(query: str, tables: list[str], **values: Any) -> None:
        finder = template(__package__, f"accounts/{query}")
        while rows := database.query(finder, CHECK, limit=ROWS_PER_MUTATION, **values):
            where = _sql("among", columns=rows[0], rows=[tuple(row.values()) for row in rows])
            for table in tables:
                mutations.purge(table, where=where)

    links_last = sorted(tables_of(Holds.EVENTS), key=lambda table: table == "event_links")
    until_us = max(each.erased_at for each in erasures) * 1000
    purge_found("events", links_last, named=named("linked_id"), until_us=until_us)
    purge_found("summaries", ["event_updates"], named=named("account", "decided_us"))
    mutations.purge("decisions", where=named("account", "decided_us"))
    mutations.purge("decisions", where=named("replaced_claim", "decided_us"), blanked="replaced_claim")
    mutations.purge("event_updates", where="field IN ('linked_id', 'carried') AND " + named("value", "version"))
    mutations.purge("events", where=named("linked_id"), blanked="linked_id")
    mutations.purge("event_links", where=f"{named('linked_id')} AND {named('linked_id', 'version')}")
    mutations.purge("audit_log", where=named("subject"), blanked="subject")


def _sql(name: str, /, **values: Any) -> str:
    return template(__package__, f"accounts/{name}").render(values)
