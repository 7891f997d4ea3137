"""Reads all that a decision rests on. That takes two round trips to Redis, and more for a visitor that has relatives.

first   the event's verdict, the visitor's accounts and relations, the nodes' markers; and the event is marked as used
second  the account's visitors and trust, and the counts, to which the decision is added
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

import msgspec

from tracio._core.base.errors import Refusal
from tracio._core.redis.rounds import owner_of
from tracio.base.clock import now_ms
from tracio.decisions import counts
from tracio.decisions.keys import SiteKeys
from tracio.decisions.lists.kinds import Subject, values_of
from tracio.decisions.lists.matcher import Match, Matcher
from tracio.decisions.lists.values import Network
from tracio.decisions.mailboxes import DisposableDomains
from tracio.decisions.markers import Reads, are_whole
from tracio.decisions.pairs import Account, Pair, Side
from tracio.decisions.questions import read_email
from tracio.decisions.relatives import Relatives, read_relations
from tracio.decisions.shapes import AccountFacts, BriefEvent, Counts, EmailFacts, Question, VisitorFacts
from tracio.decisions.splits import has_queued_split
from tracio.decisions.uses import Use
from tracio.decisions.visits import Visit, find_visit, is_guess, read_verdict_of
from tracio.events.query.stored import NO_VISITOR, Key, Stored

REFUSAL_WAIT_S = 1.0  # a client that waited longer would give up, and perhaps allow

_NO_PAIRS = Side(0, 0)
_NO_EVENT = Stored.absent(Key("", 0, 0))


class Record(Protocol):
    """What only the admin process can do for a decision, since it takes ClickHouse."""

    def load_event(self) -> Awaitable[Stored]: ...

    def await_restore(self) -> Awaitable[object]:
        """Returns when the site's markers may be whole, or waiting has become pointless."""

    def await_splits(self, visitor_id: str) -> Awaitable[object]: ...


class Facts(msgspec.Struct):
    visit: Visit | None = None
    event: BriefEvent | None = None
    accounts: Side = _NO_PAIRS  # the visitor's
    relatives_accounts: int = 0  # that are not the visitor's own
    account: Account | None = None
    email: EmailFacts | None = None
    fraud_accounts: int = 0
    counts: dict[str, Counts] = {}
    entries: list[Match] = []
    is_guess: bool = False
    is_relative_blocked: bool = False
    is_unrestored: bool = False  # a node has lost writes
    is_degraded: bool = False  # for another reason

    def of_visitor(self, visitor_id: str, has_account: bool) -> VisitorFacts | None:
        accounts = self.accounts.others + has_account
        related = accounts + self.relatives_accounts
        return VisitorFacts(visitor_id, accounts, related, self.fraud_accounts) if visitor_id else None

    def of_account(self) -> AccountFacts | None:
        if self.account is None:
            return None
        visitors, is_known, is_trusted = self.account
        confirmed = visitors.others + visitors.has_pair
        is_known |= confirmed > 0
        devices = max(confirmed, 1) if is_trusted else max(confirmed, is_known) + 1
        return AccountFacts(not is_trusted, devices, bool(visitors.has_pair), is_known)


class Sources(msgspec.Struct):
    """What all the decisions of one process read, besides Redis."""

    lists: Matcher
    is_revoked: Callable[[SiteKeys, int], bool]  # of a storage
    disposable: DisposableDomains = DisposableDomains()


class Reader:
    """Fills `facts` for one decision. `key` is the event's, or else the decision's own."""

    def __init__(self, keys: SiteKeys, sources: Sources, record: Record, key: Key, question: Question) -> None:
        self.keys, self.key, self.question = keys, key, question
        self.visitor_id = "" if key.visitor_id == NO_VISITOR else key.visitor_id
        self.pair = Pair(keys, self.visitor_id, keys.account(question.linked_id))
        self.relatives: Relatives | None = None
        email = read_email(question.email, sources.disposable) if question.email else None
        self.mailbox, self.has_mailbox = keys.mailbox(email.normalized) if email else b"", False
        self.facts = Facts(email=email)
        self._accounts: list[bytes] = []
        self._sources, self._record = sources, record
        self._markers: Reads = {}
        self._verdict: bytes | None = None
        self._relations: list[bytes] = []

    async def read_visitor(self, use: Use | None) -> bytes | None:
        """Returns an earlier call's mark."""
        is_whole, mark = await self._first_trip(use)
        if not is_whole:
            await self._record.await_restore()
            is_whole, restored = await self._first_trip(use)
            mark = mark if use and restored == use.mark else restored
            self.facts.is_unrestored = not is_whole
        if self._relations:
            await self._read_relatives(Relatives(self.keys, self.visitor_id, self._relations))
        return mark

    async def read_event(self) -> None:
        if self.visitor_id:
            visit = self.facts.visit = await find_visit(self.keys, self.key, self._verdict, self._record.load_event)
            self.facts.event = visit.brief(self.question.event_id or "")

    async def read_account(self, *, is_counted: bool, has_waited: bool = False) -> None:
        """With the counts. On a node that is nearly full, only a visitor that has an account adds to them."""
        facts, keys, round, now = self.facts, self.keys, self.keys.round(), now_ms()
        storage = facts.visit.row.lineage if facts.visit else 0
        named = counts.count_keys(keys, self.visitor_id, self._address)
        members = counts.members_of(self.key, self.pair.account) if is_counted else ()
        if members and not any(facts.accounts) and not all(owner_of(keys.store, k).has_room for k in named.values()):
            members, facts.is_degraded = (), True
        places = {name: counts.count(round, key, now, members) for name, key in named.items()}
        account = self.pair.read_account(round, storage) if self.pair.account else None
        touched = [*named.values(), *self.pair.keys]
        if self._accounts:
            labels = round.read("ZMSCORE", keys.labels, *self._accounts)
            touched.append(keys.labels)
        if facts.email:
            touched.append(keys.mailboxes.of_digest(self.mailbox))
            mailbox = round.read("ZCARD", touched[-1])
            round.read("ZSCORE", touched[-1], self.pair.account)
        markers = keys.markers.read(round, touched)  # a loss can come between two trips
        replies = await round
        if self._accounts:
            facts.fraud_accounts = sum(int(float(score or 0)) % 2 for score in replies[labels])
        if facts.email:
            self.has_mailbox = replies[mailbox + 1] is not None
            facts.email.accounts = replies[mailbox] + (not self.has_mailbox)
        facts.counts = {name: counts.counts_in(replies[place]) for name, place in places.items()}
        if account is not None:
            facts.account = self.pair.account_in(replies, account)
            if facts.account.is_trusted and self.is_revoked():
                facts.account = facts.account._replace(is_trusted=False)
        if has_waited or facts.is_unrestored:
            facts.is_unrestored |= not are_whole(markers, replies)
        elif not are_whole(markers, replies):
            await self._record.await_restore()
            await self.read_account(is_counted=is_counted, has_waited=True)

    async def read_lists(self) -> None:
        facts, lists, site_id = self.facts, self._sources.lists, self.keys.site.id
        row = facts.visit.row if facts.visit else _NO_EVENT
        subject = Subject(row, self._address or "", self.question.linked_id, facts.email, self.question.facts or {})
        facts.entries = lists.match(site_id, values_of(subject))
        if facts.visit and not facts.visit.is_address_whole:
            facts.is_degraded = True
            facts.entries = [each for each in facts.entries if each.kind != "address" or _holds_a_range(each.value)]
        if facts.entries and any(entry.kind == "visitor" for entry in facts.entries):
            facts.is_guess = await is_guess(self.keys, row)
        if self.relatives:
            found = (entry for each in self.relatives.ids for entry in lists.match(site_id, {"visitor": each}))
            facts.is_relative_blocked = any(entry.list == "block" for entry in found)

    async def read_what_can_be(self) -> None:
        """For a refusal, which is certain even if the event itself cannot be read."""
        if self.facts.visit is None:
            with suppress(Refusal, TimeoutError):
                await asyncio.wait_for(self.read_event(), REFUSAL_WAIT_S)
        if self.pair.account:
            await self.read_account(is_counted=False)

    def is_revoked(self) -> bool:
        return self.facts.visit is None or self._sources.is_revoked(self.keys, self.facts.visit.row.lineage)

    @property
    def _address(self) -> str | None:
        if self.visitor_id:
            return self.facts.visit.address if self.facts.visit else None
        return self.question.ip_address

    async def _first_trip(self, use: Use | None) -> tuple[bool, bytes | None]:
        keys, round, touched = self.keys, self.keys.round(), self.pair.keys
        if self.visitor_id:
            accounts = self.pair.read_accounts(round)
            own = round.read("ZRANGEBYSCORE", touched[0], now_ms() - keys.pair_ms, "+inf")
            verdict = read_verdict_of(keys, round, self.key)
            relations = read_relations(keys, round, self.visitor_id)
            touched.append(keys.relations.of_visitor(self.visitor_id))
        if use:
            mark = use.claim(round)
            touched.append(use.key)
        self._markers = keys.markers.read(round, touched)
        replies = await round
        if self.visitor_id:
            self.facts.accounts = self.pair.side_in(replies, accounts)
            self._verdict, self._relations, self._accounts = replies[verdict], replies[relations], replies[own]
        return are_whole(self._markers, replies), replies[mark] if use else None

    async def _read_relatives(self, relatives: Relatives) -> None:
        keys, facts, self.relatives = self.keys, self.facts, relatives
        if relatives.twins:
            await relatives.add_twins_of_twins()
            if await has_queued_split(keys, self.visitor_id):
                await self._record.await_splits(self.visitor_id)
                facts.is_degraded |= await has_queued_split(keys, self.visitor_id)
                accounts = self.pair.read_accounts(round := keys.round())
                facts.accounts = self.pair.side_in(await round, accounts)
        markers = keys.markers.read(round := keys.round(), relatives.keys, self._markers)
        if not are_whole(markers, await round):
            await self._record.await_restore()
            markers = keys.markers.read(round := keys.round(), relatives.keys)
            facts.is_unrestored |= not are_whole(markers, await round)
        facts.relatives_accounts = await relatives.count_accounts(self.pair.account)


def _holds_a_range(entry: str) -> bool:
    """Whether it holds all the addresses that a truncated one stands for."""
    network = Network.parse(entry)
    return network.prefix <= (24 if network.bits == 32 else 48)
