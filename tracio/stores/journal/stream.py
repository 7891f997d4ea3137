"""A Redis node's copy of the journal: a stream of pages of entries. Pages are encrypted, as list entries name people.

A page's ID is never used twice, and Redis loses only the end of a stream, or all of it. So a host that finds the last
page that it read knows that the node still has everything before it.
"""

import logging
import secrets
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

import msgspec
from cryptography.exceptions import InvalidTag

from tracio.base.cipher import Cipher
from tracio.base.clock import now_ms
from tracio.control.nodes import Client
from tracio.control.registry import Registry
from tracio.stores.journal.entries import Entry, decode, encode

log = logging.getLogger(__name__)

KEY = "tracio:entries"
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


class Stream:
    def __init__(self, client: Client, key: bytes) -> None:
        self._client = client
        self._cipher = Cipher(key)

    def survey(self, page_id: str = "") -> Survey:
        return survey(self._client, page_id)

    def add(self, entries: Iterable[Entry]) -> int:
        """Returns the position at which a host has read them all."""
        return max((position(self.append(page, ANYWHERE) or "") for page in pages(entries)), default=0)

    def append(self, page: list[Entry], after: str) -> str | None:
        """The new page's ID; None if `after` is no longer the last."""
        sealed = self._cipher.seal(encode(page))
        page_id = self._client.eval(_APPEND, 1, KEY, after, max(len(page), 1), secrets.randbits(63), now_ms(), sealed)
        return page_id.decode() if page_id else None

    def read(self, after: str) -> tuple[str, list[Entry]] | None:
        """The last one's ID and the entries of the next pages; None if the page `after` is gone."""
        found = self._client.eval(_READ, 1, KEY, after, READ_BYTES, READ_PAGES)
        return (found[0].decode(), self._open(found[1:])) if found else None

    def newest(self, count: int) -> list[Entry]:
        return self._open(page.get(b"entries", b"") for _, page in self._client.xrevrange(KEY, count=count))

    def trim(self, first_kept: str) -> None:
        self._client.xtrim(KEY, minid=first_kept, approximate=False)

    def _open(self, sealed: Iterable[bytes]) -> list[Entry]:
        entries = []
        for page in sealed:
            try:
                entries += decode(self._cipher.open(page))
            except (InvalidTag, ValueError, msgspec.DecodeError) as error:
                log.error("skipped a page of the journal in Redis that is not readable", extra={"reason": repr(error)})
        return entries


def survey(client: Client, page_id: str = "") -> Survey:
    """Reads no page's contents, so it needs no key."""
    has_page, first, first_at, last = client.eval(_SURVEY, 1, KEY, page_id)
    return Survey(bool(has_page), first.decode(), int(first_at) if first_at.isdigit() else 0, last.decode())


def announce(registry: Registry, entries: Sequence[Entry]) -> dict[str, int]:
    """Tells each node at once what the next exchange would. Returns the new position of those that it reached."""
    control = registry.vault.current()
    return registry.nodes.on_each(
        control.nodes, control.layout.is_cluster, lambda client: Stream(client, control.journal_key).add(entries)
    )[0]


def position(page_id: str) -> int:
    """How many entries had ever been appended."""
    return int(page_id.partition("-")[0] or 0)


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
