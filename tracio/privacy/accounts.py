"""Takes erased accounts out of ClickHouse: their events whole, and their names from what stays."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tracio.base.sql import template
from tracio.events.query.erased import AccountsSql
from tracio.privacy.mutations import CHECK, Mutations
from tracio.stores.clickhouse.database import Database
from tracio.stores.clickhouse.schema.tables import Holds, tables_of
from tracio.stores.journal.accounts import Cut, ErasedAccounts, without

# A replicated table keeps a mutation's text in Keeper, which takes a megabyte.
ROWS_PER_MUTATION = 40_000
TEXTS_PER_MUTATION = 10_000


class _Text(NamedTuple):
    """A column that can mention an account."""

    table: str
    column: str
    cut: Callable[[ErasedAccounts, bytes, int], Cut | None]
    rows: str = "1"
    stored_ms: str = "timestamp"
    # Other visitors' `/products/42` does not speak of the account 42. So what a site's code wrote is searched only on
    # the account's own devices, and elsewhere for an e-mail address.
    is_by_a_person: bool = False


_UPDATED_MS = "intDiv(version, 1000)"
_TEXTS = (
    _Text("events", "url", ErasedAccounts.cut_from_text),
    _Text("events", "tags", ErasedAccounts.cut_from_tags),
    _Text("event_updates", "value", ErasedAccounts.cut_from_tags, "field = 'tags'", _UPDATED_MS),
    _Text("event_updates", "value", ErasedAccounts.cut_from_review, "field = 'review'", _UPDATED_MS, True),
    _Text("labels", "note", ErasedAccounts.cut_from_text, is_by_a_person=True),
    _Text("audit_log", "note", ErasedAccounts.cut_from_text, is_by_a_person=True),
    _Text("audit_log", "subject", ErasedAccounts.cut_from_text, "kind = 'change'", is_by_a_person=True),
)


class AccountPurge:
    """Of some accounts of one site."""

    def __init__(self, database: Database, mutations: Mutations, site_id: int, accounts: ErasedAccounts) -> None:
        self._database = database
        self._mutations = mutations
        self._accounts = accounts
        self._sql = AccountsSql(site_id, accounts)
        self._values = {"site": site_id, "accounts": self._sql, "erased": accounts}

    def run(self) -> None:
        """A table goes after those whose rows it leads to, so a purge that is cut short can be done again."""
        purge, named = self._mutations.purge, self._sql.named
        for text in _TEXTS:
            self._cut_mentions(text)
        self._purge_found("events", "suffix", sorted(tables_of(Holds.EVENTS), key=lambda each: each == "event_links"))
        self._purge_found("summaries", "version", ["event_updates"])
        purge("decisions", where=named("account", "decided_us"))
        purge("decisions", where=named("replaced_claim", "decided_us"), column="replaced_claim")
        purge("event_updates", where="field IN ('linked_id', 'carried') AND " + named("value", "version"))
        purge("events", where=named("linked_id"), column="linked_id")
        purge("event_links", where=f"{named('linked_id')} AND {named('linked_id', 'version')}")
        purge("labels", where=named("linked_id"))
        purge("pairs", where=self._sql.paired())
        purge("audit_log", where=named("subject"), column="subject")

    def _purge_found(self, query: str, column: str, tables: list[str]) -> None:
        """The query finds rows by their time and that column."""
        while rows := self._query(query, limit=ROWS_PER_MUTATION):
            where = self._render("among", column=column, rows=rows)
            for table in tables:
                self._mutations.purge(table, where=where)

    def _cut_mentions(self, text: _Text) -> None:
        """A mutation's text is kept, so it names each value by a hash, and says where to cut."""
        for page in self._pages_of(text):
            by_replacement = defaultdict[bytes, dict[int, Cut]](dict)
            for row in page:
                cut = text.cut(self._accounts, value := bytes.fromhex(row["hex"]), row["stored_ms"])
                if cut and without(value, cut) != value:
                    by_replacement[cut.replacement][row["hash"]] = cut
            for replacement, cuts in by_replacement.items():
                where = self._render("mentioning", text=text, cuts=cuts)
                value_sql = self._render("cut", text=text, cuts=cuts, replacement=replacement)
                self._mutations.purge(text.table, where=where, column=text.column, value=value_sql)

    def _pages_of(self, text: _Text) -> Iterator[list[dict[str, Any]]]:
        yield (page := self._query("texts", text=text, after=0, limit=TEXTS_PER_MUTATION))
        while len(page) == TEXTS_PER_MUTATION:
            yield (page := self._query("texts", text=text, after=page[-1]["hash"], limit=TEXTS_PER_MUTATION))

    def _query(self, name: str, /, **values: Any) -> list[dict[str, Any]]:
        return self._database.query(template(__package__, f"accounts/{name}"), CHECK, **self._values, **values)

    def _render(self, name: str, /, **values: Any) -> str:
        return template(__package__, f"accounts/{name}").render(self._values | values)
