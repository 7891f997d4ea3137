"""The erasure log: the visitors and sites that must not come back, whatever old tokens and backups say."""

import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from tracio._core.base.digest import fast_hash
from tracio._core.base.limits import TOKEN_LIFETIME_DAYS
from tracio.clock import DAY_MS, now_ms
from tracio.config.nodes import Client
from tracio.files import version_of, write_atomically
from tracio.schema.formats import Format

KEY = "tracio:erased"
OVERLAP_MS = 300_000  # for the clocks of other hosts
CHUNK = 5_000


class Erasure(NamedTuple):
    site_id: int
    visitor_id: str  # empty if the whole site is removed
    erased_at: int

    @property
    def is_removal(self) -> bool:
        return not self.visitor_id


def index_path(directory: Path) -> Path:
    """The sorted hashes of all erased IDs, each seeded with its site's ID, which workers map."""
    return directory / "erased.index"


class ErasureLog:
    """This host's copy of the log. Each Redis node has another, and `exchange` makes the two equal."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / "erased.sqlite"
        self._index = index_path(directory)
        self._exchanged_ms: dict[Client, int] = {}
        self._counted: tuple[object, int] = None, 0
        self._path.touch(mode=0o600)
        with self._transaction() as db:
            (found,) = db.execute("PRAGMA user_version").fetchone()
            Format.ERASURE_LOG.require(found, directory)
            if not found:
                db.executescript((files(__package__) / "erased.sql").read_text())
            if not self._index.exists():
                self._write_index(db)

    def add(self, erasures: Iterable[Erasure]) -> None:
        with self._transaction() as db:
            added = db.executemany(
                "INSERT OR IGNORE INTO erased (site_id, visitor_id, erased_at) VALUES (?, ?, ?)", erasures
            )
            if added.rowcount > 0:
                self._write_index(db)

    def among(self, site_id: int, visitor_ids: Iterable[str]) -> set[str]:
        with self._transaction() as db:
            query = "SELECT 1 FROM erased WHERE site_id = ? AND visitor_id = ?"
            return {visitor_id for visitor_id in visitor_ids if db.execute(query, (site_id, visitor_id)).fetchone()}

    def unpurged(self) -> list[Erasure]:
        """Those whose stored data this host has not yet seen deleted."""
        return self._select("NOT is_purged")

    def mark_purged(self, erasures: Iterable[Erasure]) -> None:
        with self._transaction() as db:
            query = "UPDATE erased SET is_purged = 1 WHERE site_id = ? AND visitor_id = ?"
            db.executemany(query, [(each.site_id, each.visitor_id) for each in erasures])

    def exchange(self, client: Client) -> None:
        """Fetches the node's entries since the last time; then, if the counts differ, each side gets all it lacks."""
        started_ms = now_ms()
        horizon = (started_ms // DAY_MS - TOKEN_LIFETIME_DAYS - 1) * DAY_MS
        self.add(_fetch(client, max(self._exchanged_ms.get(client, 0) - OVERLAP_MS, horizon)))
        if client.zcount(KEY, horizon, "+inf") != self._count(horizon):
            self.add(_fetch(client, horizon))
            announce(client, self._select("1"))
            client.zremrangebyscore(KEY, "-inf", f"({horizon}")
        self._exchanged_ms[client] = started_ms

    def _count(self, horizon: int) -> int:
        """Drops what is older than any token. Counting reads the whole log, so it waits for a change."""
        version = horizon, version_of(self._index)
        if self._counted[0] != version:
            with self._transaction() as db:  # the DELETE waits for whoever wrote the index to commit
                db.execute("DELETE FROM erased WHERE erased_at < ?", (horizon,))
                self._counted = version, db.execute("SELECT count(*) FROM erased").fetchone()[0]
        return self._counted[1]

    def _select(self, condition: str) -> list[Erasure]:
        with self._transaction() as db:
            rows = db.execute(f"SELECT site_id, visitor_id, erased_at FROM erased WHERE {condition}")
            return [Erasure(*row) for row in rows]

    def _write_index(self, db: sqlite3.Connection) -> None:
        rows = db.execute("SELECT site_id, visitor_id FROM erased")
        hashes = sorted(fast_hash(visitor_id.encode(), site_id) for site_id, visitor_id in rows)
        write_atomically(self._index, array("Q", hashes).tobytes())

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, timeout=10)) as db, db:
            yield db


def announce(client: Client, erasures: list[Erasure]) -> None:
    for start in range(0, len(erasures), CHUNK):
        chunk = erasures[start : start + CHUNK]
        client.zadd(KEY, {f"{each.site_id:08x}{each.visitor_id}": each.erased_at for each in chunk}, nx=True)


def _fetch(client: Client, since_ms: int) -> list[Erasure]:
    entries = client.zrangebyscore(KEY, since_ms, "+inf", withscores=True)
    return [Erasure(int(member[:8], 16), member[8:].decode(), int(score)) for member, score in entries]
