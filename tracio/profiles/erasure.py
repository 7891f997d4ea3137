"""Erased visitors: the log that keeps their tokens from bringing them back, and the removal of their profiles."""

import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from tracio._core.digest import fast_hash
from tracio._core.limits import TOKEN_LIFETIME_DAYS
from tracio._core.profile import buckets_of
from tracio._core.ring import Ring
from tracio.config.control import Control, now_ms
from tracio.config.nodes import Client, Nodes
from tracio.files import write_atomically
from tracio.profiles.keys import bucket_key, profile_key

KEY = "tracio:erased"
DAY_MS = 86_400_000
TOMBSTONE_S = 3600  # speaks for the log until every host has it
RECENT_MS = 300_000
CHUNK = 5_000


class Erasure(NamedTuple):
    site_id: int
    visitor_id: str
    erased_at: int


def index_path(directory: Path) -> Path:
    """The sorted hashes of all erased IDs, which workers map."""
    return directory / "erased.index"


class ErasureLog:
    """This host's copy of the log. Each Redis node has another, and `exchange` makes the two equal."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / "erased.sqlite"
        self._index = index_path(directory)
        self._path.touch(mode=0o600)
        with self._transaction() as db:
            db.execute(
                "CREATE TABLE IF NOT EXISTS erased (visitor_id TEXT PRIMARY KEY, site_id INTEGER, erased_at INTEGER,"
                " is_purged INTEGER DEFAULT 0) WITHOUT ROWID"
            )
            db.execute("CREATE INDEX IF NOT EXISTS by_time ON erased (erased_at)")
            db.execute("CREATE INDEX IF NOT EXISTS unpurged ON erased (erased_at) WHERE NOT is_purged")
            if not self._index.exists():
                self._write_index(db)

    def add(self, erasures: Iterable[Erasure]) -> None:
        with self._transaction() as db:
            added = db.executemany(
                "INSERT OR IGNORE INTO erased (site_id, visitor_id, erased_at) VALUES (?, ?, ?)", erasures
            )
            if added.rowcount > 0:
                self._write_index(db)

    def among(self, visitor_ids: Iterable[str]) -> set[str]:
        with self._transaction() as db:
            query = "SELECT 1 FROM erased WHERE visitor_id = ?"
            return {visitor_id for visitor_id in visitor_ids if db.execute(query, (visitor_id,)).fetchone()}

    def unpurged(self) -> list[Erasure]:
        """Those whose stored data this host has not yet seen deleted."""
        return self._select("NOT is_purged")

    def mark_purged(self, erasures: Iterable[Erasure]) -> None:
        with self._transaction() as db:
            db.executemany("UPDATE erased SET is_purged = 1 WHERE visitor_id = ?", [(e.visitor_id,) for e in erasures])

    def exchange(self, client: Client) -> None:
        """Fetches the node's recent entries; then, only if the counts differ, each side gets all that it lacks."""
        horizon = (now_ms() // DAY_MS - TOKEN_LIFETIME_DAYS - 1) * DAY_MS
        self.add(_fetch(client, now_ms() - RECENT_MS))
        with self._transaction() as db:
            db.execute("DELETE FROM erased WHERE erased_at < ?", (horizon,))
            (count,) = db.execute("SELECT count(*) FROM erased").fetchone()
        if client.zcount(KEY, horizon, "+inf") != count:
            self.add(_fetch(client, horizon))
            announce(client, self._select("1"))
            client.zremrangebyscore(KEY, "-inf", f"({horizon}")

    def _select(self, condition: str) -> list[Erasure]:
        with self._transaction() as db:
            rows = db.execute(f"SELECT site_id, visitor_id, erased_at FROM erased WHERE {condition}")
            return [Erasure(*row) for row in rows]

    def _write_index(self, db: sqlite3.Connection) -> None:
        hashes = sorted(fast_hash(visitor_id.encode()) for (visitor_id,) in db.execute("SELECT visitor_id FROM erased"))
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


def erase_profile(nodes: Nodes, control: Control, site_id: int, visitor_id: str) -> bool:
    """Leaves a tombstone in place of the profile and its index entries. Returns whether there was a profile."""
    rings = [(Ring(ring), ring) for ring in control.rings_of(site_id) if ring]

    def owners(key: bytes) -> list[Client]:
        urls = {urls[ring.owner(key)] for ring, urls in rings}
        return [nodes.client(url, control.layout.is_cluster) for url in urls]

    key, existed = profile_key(site_id, visitor_id), False
    for client in owners(key):
        client.hset(key, "x", "1")  # first, so that visits stop adding to what is removed below
        client.expire(key, TOMBSTONE_S)
        fields = client.hgetall(key)
        for bucket in buckets_of(fields):
            for holder in owners(bucket_key(site_id, bucket)):
                _unlist(holder, bucket_key(site_id, bucket), visitor_id)
        if stored := fields.keys() - {b"x"}:
            client.hdel(key, *stored)
        existed |= b"i" in fields
    return existed


def _unlist(client: Client, key: bytes, visitor_id: str) -> None:
    client.zrem(key, visitor_id)
    client.zincrby(key, 1, "#")
    client.zremrangebyscore(key, 0, 1)
