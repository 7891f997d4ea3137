"""A Redis node's copy of the journal: a stream of pages of entries.

A page's ID is never used twice, and Redis loses only the end of a stream, or all of it. So a host that finds the last
page that it read knows that the node still has everything before it.
"""

import logging
import secrets
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import NamedTuple

import msgspec

from tracio.clock import now_ms
from tracio.config.nodes import Client
from tracio.journal import sorted_set
from tracio.journal.entries import Entry, decode, encode

log = logging.getLogger(__name__)

KEY = "tracio:journal"
PAGE_BYTES = 64_000
READ_BYTES, READ_PAGES = 500_000, 2_000
ANYWHERE = "*"
_ENTRY_BYTES = 40  # besides its key and value
_APPEND = (files(__package__) / "append.lua").read_text()
_READ = (files(__package__) / "read.lua").read_text()
_SURVEY = (files(__package__) / "survey.lua").read_text()


class Survey(NamedTuple):
    has_page: bool
    first: str  # page IDs, empty if there are none
    first_at: int
    last: str

    @property
    def entries(self) -> int:
        """Outdated versions too, but not the first page's."""
        return position(self.last) - position(self.first)


def position(page_id: str) -> int:
    """How many entries had ever been appended."""
    return int(page_id.partition("-")[0] or 0)


def survey(client: Client, page_id: str) -> Survey:
    has_page, first, first_at, last = client.eval(_SURVEY, 1, KEY, page_id)
    return Survey(bool(has_page), first.decode(), int(first_at) if first_at.isdigit() else 0, last.decode())


def announce(client: Client, entries: Iterable[Entry]) -> None:
    """Tells a node at once what the next exchange would."""
    for page in pages(entries):
        sorted_set.add(client, page)
        append(client, page, ANYWHERE)


def pages(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    page, size = [], 0
    for entry in entries:
        page.append(entry)
        size += _ENTRY_BYTES + len(entry.key) + len(entry.value)
        if size >= PAGE_BYTES:
            yield page
            page, size = [], 0
    if page:
        yield page


def append(client: Client, page: list[Entry], after: str) -> str | None:
    """The new page's ID; None if `after` is no longer the last."""
    page_id = client.eval(_APPEND, 1, KEY, after, max(len(page), 1), secrets.randbits(63), now_ms(), encode(page))
    return page_id.decode() if page_id else None


def read(client: Client, after: str) -> tuple[str, list[Entry]] | None:
    """The last one's ID and the entries of the next pages; None if the page `after` is gone."""
    found = client.eval(_READ, 1, KEY, after, READ_BYTES, READ_PAGES)
    return (found[0].decode(), [entry for page in found[1:] for entry in _entries(page)]) if found else None


def newest(client: Client, count: int) -> list[Entry]:
    return [entry for _, page in client.xrevrange(KEY, count=count) for entry in _entries(page.get(b"entries", b""))]


def trim(client: Client, first_kept: str) -> None:
    client.xtrim(KEY, minid=first_kept, approximate=False)


def _entries(page: bytes) -> list[Entry]:
    try:
        return decode(page)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        log.error("skipped a page of the journal in Redis that is not readable", extra={"reason": str(error)})
        return []
