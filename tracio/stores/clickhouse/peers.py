"""Finds hosts that share this one's Redis but keep their events elsewhere.

Each host keeps rewriting a note in Redis that names its ClickHouse. Only a note that is seen to change counts, so one
that a killed process has left means nothing, and no clocks need agree.
"""

import logging
import re
import secrets
import socket
import time
from collections.abc import Mapping
from typing import NamedTuple, Self

from tracio.base.errors import OperatorError
from tracio.base.logs import Throttle, ThrottledLog
from tracio.base.periodic import Periodic
from tracio.base.sql import template
from tracio.control.document import PRIVATE_URL
from tracio.control.nodes import Client
from tracio.control.registry import Registry
from tracio.stores.clickhouse.database import Database
from tracio.stores.clickhouse.schema.catalog import DatabaseError

log = logging.getLogger(__name__)

KEY = "tracio:stores"
BEAT_S = 1.0
FORGOTTEN_AFTER_BEATS = 60
WATCH_S = 3 * BEAT_S
REMIND_S = 600
CAUSE = "hosts share Redis but not ClickHouse, so each answers 404 for the events of the others"
REMEDY = "give every host the same clickhouse setting; an embedded ClickHouse serves one host only"


class _Note(NamedTuple):
    store: bytes
    beat: int

    @classmethod
    def parse(cls, text: bytes) -> Self:
        found = re.match(rb"(\w+) (\d{1,18})", text)
        return cls(found[1], int(found[2])) if found else cls(b"", 0)


def hosts_apart(registry: Registry) -> list[str]:
    """The running hosts, if they do not all use one ClickHouse. Only reads, and may watch for WATCH_S."""
    before = _read(registry)
    if not _differ(before):
        return []
    time.sleep(WATCH_S)
    live = _changed(before, _read(registry))
    return sorted(live) if _differ(live) else []


class PeerWatch(Periodic):
    def __init__(self, registry: Registry, database: Database) -> None:
        super().__init__("peers", self._round, BEAT_S)
        self._registry = registry
        self._database = database
        self._name = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._store = ""
        self._beats = 0
        self._notes: dict[str, _Note] = {}
        self._reminders = Throttle(REMIND_S)
        self._throttled_log = ThrottledLog(log, REMIND_S)
        self._at_last_sweep: dict[str, _Note] = {}

    def _round(self) -> None:
        try:
            self._beat()
        except (DatabaseError, OperatorError, OSError) as error:
            self._throttled_log.info(
                "cannot compare this host's ClickHouse with the others' yet", extra={"reason": str(error)}
            )

    def _beat(self) -> None:
        control = self._registry.vault.current()
        if set(control.nodes.values()) == {PRIVATE_URL}:
            return
        before, self._notes = self._notes, _read(self._registry)
        live = _changed(before, self._notes)
        if not self._store or self._strangers(live):
            self._store = self._identify()  # again, since the database may have been made anew
        if (strangers := self._strangers(live)) and self._reminders.is_due():
            log.warning(f"{CAUSE}; {REMEDY}", extra={"this_host": self._name, "others": strangers})
        self._beats += 1
        forgotten = self._forgotten()

        def write(client: Client) -> None:
            if forgotten:
                client.hdel(KEY, *forgotten)
            client.hset(KEY, self._name, f"{self._store} {self._beats}")
            client.expire(KEY, int(FORGOTTEN_AFTER_BEATS * BEAT_S))

        self._registry.nodes.on_each(control.nodes, control.layout.is_cluster, write)

    def _identify(self) -> str:
        if not self._database.is_shared:
            return self._name.encode().hex()
        rows = self._database.query(template(__package__, "identity"))
        if not rows:
            raise DatabaseError("the tables are missing")
        return str(rows[0]["identity"])

    def _strangers(self, notes: Mapping[str, _Note]) -> list[str]:
        return sorted(name for name, note in notes.items() if name != self._name and note.store != self._store.encode())

    def _forgotten(self) -> list[str]:
        if self._beats % FORGOTTEN_AFTER_BEATS:
            return []
        before, self._at_last_sweep = self._at_last_sweep, self._notes
        return [name for name, note in self._notes.items() if before.get(name) == note]


def _read(registry: Registry) -> dict[str, _Note]:
    """Each host's latest note on any node that answers."""
    control = registry.vault.current()
    copies, _ = registry.nodes.on_each(control.nodes, control.layout.is_cluster, lambda client: client.hgetall(KEY))
    notes = [
        (name.decode(errors="replace"), _Note.parse(text)) for copy in copies.values() for name, text in copy.items()
    ]
    return dict(sorted(notes, key=lambda each: each[1].beat))


def _changed(before: Mapping[str, _Note], after: Mapping[str, _Note]) -> dict[str, _Note]:
    return {name: note for name, note in after.items() if name in before and note.beat > before[name].beat}


def _differ(notes: Mapping[str, _Note]) -> bool:
    return len({note.store for note in notes.values()}) > 1
