"""Keeps erased visitors and accounts out of the queue, whichever host erased them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from tracio._core.events.event_id import EventIds
from tracio.control.document import Site
from tracio.control.vault import Vault
from tracio.decisions.keys import account_digest
from tracio.events.shapes import Relation
from tracio.stores.journal.accounts import AccountErasure
from tracio.stores.journal.entries import Entry, Kind
from tracio.stores.journal.erasures import ErasureLog, accounts_in
from tracio.stores.journal.store import Journal
from tracio.stores.journal.tail import Tail
from tracio.webhooks.queue import LOCK_WAIT_S, Message, Queue

ENTRIES_PER_SWEEP = 2_000

# No decoder takes all that tags may hold, so a body is searched as text.
_LINKED_ID = re.compile(rb'"linked_id":("(?:[^"\\]|\\.)+")')
_EVENT_ID = re.compile(rb'"event_id":"([\w.-]+)"')
_RELATED = b'"related":['
_NAMED = re.compile(rb'"visitor_id":"(\w{20})"')
_CANDIDATE = re.compile(rb',"supplementary_id_high_recall":\{"visitor_id":"(\w{20})"[^{}]*\{[^{}]*\}[^{}]*\}')


class _Accounts:
    """Some erased accounts of one site."""

    def __init__(self, site: Site, erasures: Iterable[AccountErasure]) -> None:
        self._site, self._ids = site, EventIds(site.hash_key)
        self._erased_at: dict[bytes, int] = {}
        self._events: set[tuple[int, int]] = set()
        for each in erasures:
            self._erased_at[each.digest] = max(each.erased_at, self._erased_at.get(each.digest, 0))
            self._events.update(each.events)

    def own(self, message: Message) -> bool:
        """Whether it names one of them, or is about one's event."""
        if not self._erased_at:
            return False
        names = (json.loads(name) for name in _LINKED_ID.findall(message.body))
        if any(message.at <= self._erased_at.get(account_digest(self._site, name), 0) for name in names):
            return True
        keys = (self._ids.parse(each.decode()) for each in _EVENT_ID.findall(message.body))
        return any(key and key[1:] in self._events for key in keys)


class Erasures:
    """Its methods may raise JournalUnavailable."""

    def __init__(self, vault: Vault, queue: Queue) -> None:
        self._vault = vault
        self._log = ErasureLog(vault.directory)
        self._journal = Journal(vault.directory, LOCK_WAIT_S)
        self._tail = Tail(self._journal)
        self._queue = queue
        self._unswept: list[Entry] = []

    def without_erased(self, site: Site, messages: Sequence[Message]) -> list[Message]:
        """Filters the messages that are about to be queued."""
        visitors = self._journal.get(Kind.ERASURE, site.id, {each.visitor_id for each in messages})
        accounts = _Accounts(site, self._log.accounts_since(site.id, min(each.at for each in messages)))
        return [each for each in messages if each.visitor_id not in visitors and not accounts.own(each)]

    def body_of(self, message: Message) -> bytes:
        """Without the erased among the other visitors that an event names. Those come after its tags."""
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
        if self._queue.is_empty():
            if self._tail.skip():
                self._queue.erase([])
            return False
        has_more = True
        if not self._unswept:  # or else the last sweep failed halfway
            self._unswept, _, has_more, _ = self._tail.read(ENTRIES_PER_SWEEP)
        if visitors := [(entry.site_id, entry.key) for entry in self._unswept if entry.kind == Kind.ERASURE]:
            self._queue.erase(visitors)
        by_site = defaultdict(list)
        for each in accounts_in(entry for entry in self._unswept if entry.kind == Kind.ACCOUNT_ERASURE):
            by_site[each.site_id].append(each)
        for site in self._vault.current().sites if by_site else ():
            if site.id in by_site:
                self._queue.erase_where(site.id, _Accounts(site, by_site[site.id]).own)
        self._unswept = []
        return has_more
