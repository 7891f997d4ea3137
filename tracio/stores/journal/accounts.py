"""Erased accounts. The journal keeps only hashes of their names, by which they can still be found in a text."""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import quote, quote_plus

import msgspec

from tracio.stores.journal.entries import Entry, Kind, encode, outliving_tokens

EVENTS_PER_ENTRY = 500
ERASED = b"[erased]"

# Not inside a word. An escape of JSON or of a URL ends with a letter or a digit, and is no part of one.
_START = re.compile(rb"(?<![a-z0-9])|(?<=\\[nrt])|(?<=%[0-9a-f]{2})|(?<=\\u[0-9a-f]{4})|(?=[^a-z0-9])")

Mark = tuple[int, int]  # an event's time and suffix


class AccountErasure(msgspec.Struct, array_like=True, frozen=True):
    """All that a site had under one linked ID up to a time. The ID is free to come back, and is not kept here."""

    site_id: int
    name_hash: int  # ClickHouse's cityHash64 of the linked ID
    digest: bytes  # its name in Redis
    erased_at: int
    events: tuple[Mark, ...] = ()  # so that reads can hide them until the purge
    page: int = 0  # an entry holds only so many
    has_more: bool = False  # events than its pages list
    alias_hash: int = 0  # cityHash64 of `alias_of(digest)`
    exact: bytes = b""  # `hashed` of the linked ID
    spellings: tuple[tuple[int, bytes], ...] = ()  # from `spellings_of`

    def entries(self) -> list[Entry]:
        starts = range(0, len(self.events) or 1, EVENTS_PER_ENTRY)
        pages = (self.events[start : start + EVENTS_PER_ENTRY] for start in starts)
        return [msgspec.structs.replace(self, events=some, page=n)._entry() for n, some in enumerate(pages, self.page)]

    def _entry(self) -> Entry:
        key, end = f"{self.erased_at:015}.{self.digest.hex()}.{self.page}", outliving_tokens(self.erased_at)
        return Entry(Kind.ACCOUNT_ERASURE.value, self.site_id, key, encode(self), self.erased_at, end, end)


def alias_of(digest: bytes) -> str:
    """Stands for the name in rows that wait for ClickHouse, so that the purge still finds all that goes with them."""
    return f"erased-{digest.hex()}"


def hashed(text: bytes) -> bytes:
    return blake2b(text, digest_size=8).digest()


def spellings_of(name: str) -> tuple[tuple[int, bytes], ...]:
    """The size and hash of the name in lower case, as a note, a URL and JSON would write it."""
    in_urls = quote(name, safe=""), quote(name, safe="/@:+!*'()"), quote(name, safe="!*'()"), quote_plus(name)
    in_json = (json.dumps(name, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False))
    return tuple((len(text), hashed(text)) for text in sorted({s.encode().lower() for s in (name, *in_urls, *in_json)}))


class Cut(NamedTuple):
    """The part of a text that goes, and what comes in its place."""

    start: int
    end: int
    replacement: bytes = ERASED

    def applied(self, text: bytes) -> bytes:
        return text[: self.start] + self.replacement + text[self.end :]


class ErasedAccounts:
    """Some of one site's. What was stored after an account's erasure is none of their business."""

    def __init__(self, erasures: Iterable[AccountErasure] = ()) -> None:
        ordered = sorted(erasures, key=lambda each: each.erased_at)
        self.latest_ms = ordered[-1].erased_at if ordered else 0
        self.until_by_hash = {h: each.erased_at for each in ordered for h in (each.name_hash, each.alias_hash) if h}
        self.until_by_digest = {int.from_bytes(each.digest): each.erased_at for each in ordered}
        self.lists_all_events = not any(each.has_more for each in ordered)
        self._events = sorted({event for each in ordered for event in each.events})
        self._exact = {each.exact: each for each in ordered}
        self._until_by_spelling = {text: each.erased_at for each in ordered for _, text in each.spellings}
        self._sizes = sorted({size for each in ordered for size, _ in each.spellings})

    def __bool__(self) -> bool:
        return bool(self.latest_ms)

    def events_between(self, start_ms: int, end_ms: int) -> list[Mark]:
        return self._events[bisect_left(self._events, (start_ms,)) : bisect_left(self._events, (end_ms + 1,))]

    def own(self, event: Mark, linked_id: str) -> bool:
        """For an event that has not reached ClickHouse, and so has only the linked ID that its browser sent."""
        return event in self.events_between(event[0], event[0]) or bool(self.erasure_of(linked_id.encode(), event[0]))

    def erasure_of(self, name: bytes, stored_ms: int) -> AccountErasure | None:
        erasure = self._exact.get(hashed(name))
        return erasure if erasure and stored_ms <= erasure.erased_at else None

    def cut_from_text(self, text: bytes, stored_ms: int) -> Cut | None:
        """From the first mention of a name, as whole words and in any case, to the last."""
        text = text.lower() if stored_ms <= self.latest_ms else b""
        mentions = [
            (start, end)
            for start in (found.start() for found in _START.finditer(text))
            for end in (start + size for size in self._sizes)
            if end <= len(text)
            and not (text[end - 1 : end + 1].isalnum() and end < len(text))
            and stored_ms <= self._until_by_spelling.get(hashed(text[start:end]), -1)
        ]
        return Cut(mentions[0][0], max(end for _, end in mentions)) if mentions else None

    def cut_from_tags(self, text: bytes, stored_ms: int) -> Cut | None:
        """They all go if what is left would not be JSON."""
        cut = self.cut_from_text(text, stored_ms)
        return cut if cut is None or _is_json(cut.applied(text)) else Cut(0, len(text), b"{}")

    def cut_from_review(self, text: bytes, stored_ms: int) -> Cut | None:
        """Of an analyst's verdict in JSON, only the note."""
        note = re.search(rb'"note":"((?:[^"\\]|\\.)*)"', text)
        if note is None or (cut := self.cut_from_text(note[1], stored_ms)) is None:
            return None
        cut = Cut(note.start(1) + cut.start, note.start(1) + cut.end)
        return cut if _is_json(cut.applied(text)) else Cut(*note.span(1))

    def are_in(self, data: bytes) -> bool:
        """In a damaged file, where a name may also stand between its length and the next value."""
        return self.cut_from_text(data, 0) is not None or any(
            hashed(data[found.end() : found.end() + size]) in self._exact
            for size in self._sizes
            for found in re.finditer(re.escape(bytes([size >> 7 or size])), data)
        )


def by_site(erasures: Iterable[AccountErasure]) -> dict[int, ErasedAccounts]:
    grouped = defaultdict(list)
    for each in erasures:
        grouped[each.site_id].append(each)
    return {site_id: ErasedAccounts(own) for site_id, own in grouped.items()}


def without(text: bytes, cut: Cut | None) -> bytes:
    return cut.applied(text) if cut else text


def _is_json(text: bytes) -> bool:
    try:
        msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return False
    return True
