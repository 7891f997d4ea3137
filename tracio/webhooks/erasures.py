"""Keeps erased visitors out of the queue, whichever host erased them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec

from tracio.events.shapes import Relation
from tracio.journal.entries import Kind
from tracio.journal.store import Journal
from tracio.webhooks.queue import LOCK_WAIT_S, Message, Queue

ENTRIES_PER_SWEEP = 2_000

_RELATED = b'"related":['
_NAMED = re.compile(rb'"visitor_id":"(\w{20})"')
_CANDIDATE = re.compile(rb',"supplementary_id_high_recall":\{"visitor_id":"(\w{20})"[^{}]*\{[^{}]*\}[^{}]*\}')


class Erasures:
    """Its methods may raise JournalUnavailable."""

    def __init__(self, directory: Path, queue: Queue) -> None:
        self._journal = Journal(directory, LOCK_WAIT_S)
        self._queue = queue
        self._salt = self._seq = 0

    def among(self, messages: Iterable[Message]) -> set[tuple[int, str]]:
        """The sites and IDs of the erased."""
        by_site = defaultdict(set)
        for message in messages:
            by_site[message.site_id].add(message.visitor_id)
        return {(site, each) for site, ids in by_site.items() for each in self._journal.get(Kind.ERASURE, site, ids)}

    def body_of(self, message: Message) -> bytes:
        """Without the erased among the other visitors that an event names.

        No decoder takes all that tags may hold. They come before the relations, so this edits the text from there.
        """
        head, start, tail = message.body.rpartition(_RELATED)
        if not start or not (named := _NAMED.findall(tail)):
            return message.body
        erased = self._journal.get(Kind.ERASURE, message.site_id, {each.decode() for each in named})
        listed, _, rest = tail.partition(b"]")
        related = msgspec.json.decode(b"[%b]" % listed, type=list[Relation])
        kept = msgspec.json.encode([each for each in related if each.visitor_id not in erased])
        rest = _CANDIDATE.sub(lambda found: b"" if found[1].decode() in erased else found[0], rest)
        return head + start + kept[1:] + rest

    def sweep(self) -> bool:
        """Acts on some of the journal's new entries, and returns whether more are waiting."""
        state = self._journal.state()
        if state.salt != self._salt or state.head < self._seq:
            self._salt, self._seq = state.salt, 0
        if state.head == self._seq:
            return False
        if self._queue.is_empty():
            self._queue.erase([])
            self._seq = state.head
            return False
        rows = self._journal.since(self._seq, ENTRIES_PER_SWEEP)
        if erased := [(entry.site_id, entry.key) for _, entry in rows if entry.kind == Kind.ERASURE]:
            self._queue.erase(erased)
        self._seq = rows[-1][0] if rows else state.head
        return len(rows) == ENTRIES_PER_SWEEP
