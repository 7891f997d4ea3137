"""The audit log: who changed, exported or erased what. It goes through the spool, so it needs no live ClickHouse."""

import secrets
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from tracio.clock import DAY_MS, now_ms
from tracio.config.control import Site
from tracio.events.ingest.queue import RowQueue
from tracio.events.query.scope import SCAN, SiteEvents
from tracio.schema.spooled import DEED_ROWS
from tracio.schema.tables import AUDIT_LOG_DAYS

ERASE = "erase"

_NO_VISITOR = bytes(20)

Subjects = Iterable[tuple[str, str]]  # each a kind and a value


class Deed(msgspec.Struct):
    time: int
    suffix: int
    author: str
    deed: str
    note: str
    kinds: list[str]
    subjects: list[str]  # empty where erased


class Place(NamedTuple):
    time: int
    suffix: int


class AuditLog(RowQueue):
    def __init__(self) -> None:
        super().__init__(DEED_ROWS)

    def add(self, site: Site, author: str, deed: str, subjects: Subjects = (), note: str = "") -> None:
        """Of what was erased it keeps only a keyed hash, which confirms the erasure to someone who has the name."""
        start = site.id, _NO_VISITOR, now_ms(), secrets.randbits(32), author, deed
        for kind, value in list(subjects) or [("", "")]:
            self.put(DEED_ROWS.pack(*start, kind, "" if deed == ERASE else value, _digest(site, value), note))


def find_deeds(events: SiteEvents, subject: str, limit: int, before: Place | None = None) -> list[Deed]:
    """Newest first, and of every subject if none is given. This blocks."""
    digest = _digest(events.site, subject) if subject else None
    start = now_ms() - AUDIT_LOG_DAYS * DAY_MS
    rows = events.query("audit_log", SCAN, digest=digest, start=start, before=before, limit=limit)
    return msgspec.convert(rows, list[Deed])


def _digest(site: Site, value: str) -> int:
    hashed = blake2b(value.encode(errors="replace"), key=site.hash_key, person=b"audit log", digest_size=8)
    return int.from_bytes(hashed.digest()) >> 1
