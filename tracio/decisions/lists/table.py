"""One site's entries in memory, at about 30 bytes each besides their notes.

IDs lie end to end in many small buckets, so nothing is ever sorted or copied whole, and no step takes long.
"""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from tracio.decisions.lists.entries import GROUP_DIGITS, ID_BYTES

BUCKETS = 2**14


class Terms(NamedTuple):
    note: str
    expires_at: int


terms_of = lru_cache(maxsize=4096)(Terms)  # the entries of an import share one


class EntryTable:
    def __init__(self) -> None:
        self.groups: Counter[str] = Counter()  # those in use
        self._ids: dict[int, bytearray] = {}
        self._terms: dict[int, list[Terms]] = {}

    def among(self, entry_ids: Iterable[str]) -> list[tuple[str, Terms]]:
        found = []
        for entry_id in entry_ids:
            _, bucket, place = self._find(entry_id)
            if place >= 0:
                found.append((entry_id, self._terms[bucket][place]))
        return found

    def put(self, entry_id: str, terms: Terms) -> None:
        packed, bucket, place = self._find(entry_id)
        if place >= 0:
            self._terms[bucket][place] = terms
            return
        self._ids.setdefault(bucket, bytearray()).extend(packed)
        self._terms.setdefault(bucket, []).append(terms)
        self.groups[entry_id[:GROUP_DIGITS]] += 1

    def remove(self, entry_id: str) -> None:
        _, bucket, place = self._find(entry_id)
        if place >= 0:
            self._drop(bucket, place)

    def sweep(self, bucket: int, now: int) -> None:
        """Drops a bucket's expired entries. The journal records no deletion for those."""
        for place, terms in reversed(list(enumerate(self._terms.get(bucket, ())))):
            if terms.expires_at <= now:
                self._drop(bucket, place)

    def _find(self, entry_id: str) -> tuple[bytes, int, int]:
        """The packed ID, its bucket, and its place or -1. A match across two IDs is as unlikely as a collision."""
        packed = bytes.fromhex(entry_id)
        bucket = (packed[-2] << 8 | packed[-1]) % BUCKETS
        return packed, bucket, self._ids.get(bucket, b"").find(packed) // ID_BYTES

    def _drop(self, bucket: int, place: int) -> None:
        span = slice(place * ID_BYTES, (place + 1) * ID_BYTES)
        group = self._ids[bucket][span].hex()[:GROUP_DIGITS]
        del self._ids[bucket][span], self._terms[bucket][place]
        self.groups[group] -= 1
        if not self.groups[group]:
            del self.groups[group]
