"""Deleting rows by mutations, one at a time for each table. ClickHouse runs them later, and retries for ever."""

import threading
import time
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, NoReturn

from tracio.base.sql import template
from tracio.stores.clickhouse.database import Database, Limits
from tracio.stores.clickhouse.schema.catalog import ACCESS_DENIED, DatabaseError

POLL_S = 0.1
SHORTEST_S = 0.02  # between two mutations of one purge
# For a user who may not read system.mutations:
PATIENCE_S = 15  # until a mutation that has not finished is reported
UNGUARDED_RETRY_S = 3_600  # until it is sent again, in case it was killed, if the server will not refuse a second one

SERVER_IS_AWAY, UNFINISHED, TOO_MANY_MUTATIONS = 159, 341, 692
# With no code, the reply was lost or late, as when the server answers only once a long mutation is done.
_MAY_BE_RUNNING = (None, TOO_MANY_MUTATIONS, SERVER_IS_AWAY)
_GUARD = "number_of_mutations_to_throw"
_ALONE_AND_AWAITED: Limits = {_GUARD: 1, "mutations_sync": 1}
CHECK: Limits = {
    "max_threads": 1,
    "max_execution_time": 600,
    "max_memory_usage": 512 << 20,
    "max_bytes_before_external_group_by": 192 << 20,
    "fallback_to_stale_replicas_for_distributed_queries": 0,
}


class Stopping(Exception):
    pass


class _Watch(NamedTuple):
    parts: list[str]
    since: float


class Mutations:
    """system.mutations shows their progress, but `GRANT ALL ON db.*` does not cover it.

    Without it, a mutation is done when the parts that it must rewrite are gone, and its statement reports a failure.
    """

    def __init__(self, database: Database, stopping: threading.Event) -> None:
        self._database = database
        self._stopping = stopping
        self._cannot_read_mutations = False
        self._watches: dict[str, _Watch] = {}
        self._failures: dict[str, str] = {}

    def purge(
        self,
        table: str,
        site_ids: Collection[int] = (),
        visitor_ids: Mapping[int, list[str]] | None = None,  # by site, like the next two
        candidate_ids: Mapping[int, list[str]] | None = None,
        related_ids: Mapping[int, list[str]] | None = None,
        expiries: Mapping[int, list[int]] | None = None,
        where: str = "",  # a condition that holds no personal value
        column: str = "",  # one that is set to `value`, while its row stays
        value: str = "''",
    ) -> None:
        """Returns once no such row is left. Raises DatabaseError if a mutation fails, and is safe to call again."""
        ids = {"visitor_ids": visitor_ids or {}, "candidate_ids": candidate_ids or {}, "related_ids": related_ids or {}}
        others = {"site_ids": site_ids, "expiries": expiries or {}, "where": where}
        if not any((ids | others).values()):
            return
        self._database.prepare()
        if self._database.is_behind():
            raise DatabaseError("no replica within reach is up to date")
        while rows := self._query("matching_parts", CHECK, table=table, is_hashed=False, **ids, **others):
            if not self._is_mutating(table):
                hashes = {name: self.hashed(by_site) for name, by_site in ids.items()}
                self._start(table, [row["part"] for row in rows], column=column, value=value, **hashes, **others)
            while self._is_mutating(table):
                if self._stopping.wait(POLL_S):
                    raise Stopping
            if self._stopping.wait(SHORTEST_S):
                raise Stopping

    def hashed(self, ids: Mapping[int, list[str]]) -> dict[int, list[int]]:
        """ClickHouse keeps a mutation's text long after it is done, so that must not hold the IDs themselves."""
        return {site: [row["hash"] for row in self._query("hashes", ids=each)] for site, each in ids.items()}

    def _start(self, table: str, parts: list[str], **selection: Any) -> None:
        self._watches[table] = _Watch(parts, time.monotonic())  # first, as the reply may be lost
        try:
            self._query(
                "purge",
                _ALONE_AND_AWAITED if self._cannot_read_mutations else None,
                table=table,
                is_hashed=True,
                **selection,
            )
        except DatabaseError as error:
            if error.code == UNFINISHED:
                self._failures[table] = str(error)
            elif error.code not in _MAY_BE_RUNNING:
                del self._watches[table]
                raise

    def _is_mutating(self, table: str) -> bool:
        if not self._cannot_read_mutations:
            try:
                mutations = self._query("mutations", table=table)
            except DatabaseError as error:
                if error.code != ACCESS_DENIED or self._database.topology.is_sharded:
                    raise
                self._cannot_read_mutations = True
            else:
                if failing := [each for each in mutations if each["failure"]]:
                    self._give_up(table, failing)
                return bool(mutations)
        return table in self._watches and self._are_parts_left(table)

    def _give_up(self, table: str, failing: list[dict[str, Any]]) -> NoReturn:
        """Every later mutation of the table would wait behind a failing one, so ours are ended. Others' are not."""
        for each in failing:
            if not each["is_ours"]:
                raise _failing(table, each["failure"])
            self._query("kill", table=table, mutation_id=each["mutation_id"])
        raise DatabaseError(f"a mutation of {table} failed: {failing[0]['failure']}", UNFINISHED)

    def _are_parts_left(self, table: str) -> bool:
        parts, since = self._watches[table]
        if not self._query("any_part", CHECK, table=table, parts=parts):
            del self._watches[table]
            self._failures.pop(table, None)
            return False
        waited_s = time.monotonic() - since
        if waited_s > (UNGUARDED_RETRY_S if _GUARD in self._database.forbidden_settings else PATIENCE_S):
            del self._watches[table]
        if table in self._failures:
            raise _failing(table, self._failures[table])
        if waited_s > PATIENCE_S:
            raise DatabaseError(
                f"a mutation of {table} is slow or keeps failing; system.mutations says which, "
                "but tracio's user lacks `GRANT SELECT ON system.mutations`"
            )
        return True

    def _query(self, name: str, limits: Limits | None = None, /, **values: Any) -> list[dict[str, Any]]:
        return self._database.query(template(__package__, name), limits, **values)


def _failing(table: str, reason: str) -> DatabaseError:
    return DatabaseError(f"a mutation of {table} keeps failing; fix the cause, or use KILL MUTATION: {reason}")
