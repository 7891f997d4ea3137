"""Reads all that a decision rests on. That takes two round trips to Redis, and more for a visitor that has relatives.

first   the event's verdict, and the visitor's accounts and relations; and the event is marked as used
second  the account's visitors and trust, the mailbox's accounts, labels, and the counters, which gain the decision

Each trip ends with the markers of the nodes that it has asked.
"""

cimport cython

from ..base.system cimport DAY_MS, wall_ms
from .counters cimport Entry
from .pairs cimport Pair
from .uses cimport Use

import asyncio
from contextlib import suppress
from functools import partial

from msgspec import to_builtins

from tracio.decisions.lists.kinds import Subject
from tracio.decisions.lists.values import Network
from tracio.decisions.markers import State
from tracio.decisions.relatives import Relatives, read_relations
from tracio.decisions.shapes import AccountFacts, VisitorFacts
from tracio.decisions.splits import has_queued_split
from tracio.decisions.visits import find_visit, is_guess, range_of, read_verdict_of, visit_in
from tracio.events.query.stored import NO_VISITOR, Key, Stored

from ..base.errors import Refusal
from ..redis.rounds import owner_of
from .questions import read_email

REFUSAL_WAIT_S = 1.0  # a client that waited longer would give up, and perhaps allow
MAX_KEYS_A_DAY = 1_000  # that one device makes, of counters that are not by its own ID, address or network

cdef object NO_EVENT = Stored.absent(Key("", 0, 0))
cdef object WHOLE = State.WHOLE, LOST = State.LOST
cdef dict NO_FACTS = {}


@cython.final
cdef class Facts:
    """One decision's. `key` is the event's, or else the decision's own."""

    def __init__(self, keys, sources, record, key, question):
        self.keys, self.sources, self.record, self.key, self.question = keys, sources, record, key, question
        self.site, self.counters = keys.site, keys.counters
        visitor_id, self.timestamp, self.suffix = key
        self.visitor_id = "" if visitor_id == NO_VISITOR else visitor_id
        self.address = None if self.visitor_id else question.ip_address
        self.pair = Pair(keys, self.visitor_id, keys.account(question.linked_id))
        self.email = read_email(question.email, sources.disposable) if question.email else None
        self.mailbox = b"" if self.email is None else keys.mailbox(self.email.normalized)
        self.failed, self.may_make_keys = [], True
        if self.counters.is_rationed and (device := self.visitor_id or question.expect_event and self.address):
            self.ration_key = self.counters.ration_key(device, wall_ms())

    async def read_visitor(self, Use use):
        """Returns an earlier call's mark."""
        cdef bytes mark = None
        cdef list replies
        cdef bint is_first = True, has_labels
        keys = self.keys
        while True:
            round, has_labels = keys.round(), keys.has_labels
            if self.visitor_id:
                accounts = self.pair.read_accounts(round)
                labels = self.pair.list_accounts(round) if has_labels else round.read("EXISTS", keys.labels)
                verdict = read_verdict_of(keys, round, self.key)
                relations = read_relations(keys, round, self.visitor_id)
            ration = round.read("ZSCORE", self.ration_key, b"") if self.ration_key is not None else None
            claim = use.claim(round) if use is not None else None
            markers = self._read_markers(round)
            replies = await round
            if use is not None and (is_first or replies[claim] != use.mark):  # or it is this call's own
                mark = replies[claim]
            is_first = False
            if self._must_wait(markers, replies):
                await self.record.await_restore()
            elif self.visitor_id and not has_labels and replies[labels]:
                keys.has_labels = True
            else:
                break
        if ration is not None:
            self.may_make_keys = float(replies[ration] or 0) < MAX_KEYS_A_DAY
        if self.visitor_id:
            self.accounts, self.verdict = self.pair.side_in(replies, accounts), replies[verdict]
            self.own_accounts = replies[labels] if has_labels else None
            if replies[relations]:
                await self._read_relatives(Relatives(keys, self.visitor_id, replies[relations]))
        return mark

    async def read_event(self):
        if self.visitor_id and not self.take_event(visit_in(self.keys, self.key, self.verdict)):
            load = partial(self.record.load_event, self.question.event_id)
            self.take_event(await find_visit(self.keys, self.key, self.verdict, load))

    cdef bint take_event(self, visit) except -1:
        if visit is not None:
            self.visit, self.row, self.address = visit, visit.row, visit.address
            self.event, self.storage = visit.brief(self.question.event_id or ""), self.row.lineage
        return visit is not None

    async def read_subject(self, bint is_counted):
        """All the rest, for the lists and rules."""
        cdef Entry entry
        cdef list replies
        cdef bint is_account_due = True, adds
        if self.match_lists():
            self.is_guess = await is_guess(self.keys, self.row)
        if self.counters.is_late:
            await self.read_account()
            is_account_due = False
        self.begin_inputs()
        if self.counters.takes_cel:
            if (time := self.keys.counter_time).is_resting:
                await time.await_turn()
            entries_of = (<object>self.counters).entries_of
            self.entries = time.run(entries_of, self.inputs, self.timestamp, self.suffix, self.failed)
        else:
            self.entries = self.counters.entries_of(self.inputs, self.timestamp, self.suffix, self.failed)
        adds = is_counted and self._has_room()
        self.is_degraded |= is_counted and not adds
        if adds and self.entries and not self.keys.was_whole:  # others could count an entry before it is taken back
            await self._await_whole([entry.key for entry in self.entries])
        while True:
            round, now_ms = self.keys.round(), wall_ms()
            if is_account_due:
                self._ask_account(round)
            for entry in self.entries:
                entry.count(round, now_ms, adds, self.may_make_keys)
            markers = self._read_markers(round)  # a loss can come between two trips
            replies = await round
            if not self._must_wait(markers, replies):
                break
            for entry in self.entries if adds else ():  # or all that wait would count each other
                self.keys.round().write("ZREM", entry.key, entry.member)
            await self.record.await_restore()
        if is_account_due:
            self._take_account(replies)
        self._take_counts(replies, adds)

    async def read_account(self):
        while True:
            self._ask_account(round := self.keys.round())
            markers = self._read_markers(round)
            if not self._must_wait(markers, replies := await round):
                return self._take_account(replies)
            await self.record.await_restore()

    async def read_what_can_be(self):
        """For a refusal, which is certain even if the event itself cannot be read."""
        if self.visitor_id and self.visit is None:
            with suppress(Refusal, TimeoutError):
                await asyncio.create_task(asyncio.wait_for(self.read_event(), REFUSAL_WAIT_S))
        await self.read_account()

    cdef bint match_lists(self) except -1:
        """Returns whether they hold the visitor, so that it matters how sure its match is."""
        lists, site_id, question = self.sources.lists, self.site.id, self.question
        row = NO_EVENT if self.row is None else self.row
        subject = Subject(row, self.address or "", question.linked_id, self.email, question.facts or NO_FACTS)
        self.matches = lists.match(site_id, subject)
        if self.visit is not None and not self.visit.is_address_whole:
            self.is_degraded = True
            self.matches = [each for each in self.matches if each.kind != "address" or holds_a_range(each.value)]
        if self.relatives is not None:
            for visitor_id in self.relatives.ids:
                for match in lists.match(site_id, {"visitor": visitor_id}):
                    self.is_relative_blocked |= match.list == "block"
        for match in self.matches:
            if match.kind == "visitor":
                return True
        return False

    cdef int begin_inputs(self) except -1:
        """As tracio/decisions/rules/inputs.py describes them, but for the counts."""
        question = self.question
        cdef dict inputs = {
            "visitor": {"id": self.visitor_id} if self.visitor_id else None,
            "account": {"id": question.linked_id} if question.linked_id else None,
            "event": to_builtins(self.event),
        }
        self.inputs = inputs
        if question.action:
            inputs["action"] = question.action
        if question.facts:
            inputs["facts"] = question.facts
        if self.email is not None:
            inputs["email"] = to_builtins(self.email)
        if self.event is not None and (risk := self.event.tracio.risk) is not None:
            inputs["findings"] = [finding.code for finding in risk]
        if self.address:
            if self.row is not None:
                inputs["ip_address"] = self.row.ip_address
            elif self.site.truncate_addresses:
                inputs["ip_address"] = str(range_of(self.address).network_address)
            else:
                inputs["ip_address"] = self.address
            self.counters.describe(inputs, self.address, True)
        return self.update_inputs() if self.counters.takes_cel else 0

    cdef int update_inputs(self) except -1:
        """With what can change while the decision is made."""
        cdef dict shown
        if self.visitor_id:
            shown, visitor = self.inputs["visitor"], self.of_visitor()
            shown["accounts"], shown["related_accounts"] = visitor.accounts, visitor.related_accounts
            shown["fraud_accounts"] = self.fraud_accounts
        if self.has_account:
            shown, account = self.inputs["account"], self.of_account()
            shown["new_device"], shown["devices"] = account.new_device, account.devices
            shown["familiar"], shown["known"] = account.familiar, account.known
        if self.email is not None:
            self.email.accounts = self.inputs["email"]["accounts"] = self.mailbox_accounts.others + 1
        return 0

    cdef object of_visitor(self):
        cdef int accounts = self.accounts.others + (len(self.pair.account) > 0)
        if not self.visitor_id:
            return None
        return VisitorFacts(self.visitor_id, accounts, accounts + self.relatives_accounts, self.fraud_accounts)

    cdef object of_account(self):
        cdef int confirmed = self.account.visitors.others + self.account.visitors.has_pair
        cdef bint is_known = self.account.is_known or confirmed > 0
        cdef int devices = max(confirmed, 1) if self.account.is_trusted else max(confirmed, <int>is_known) + 1
        if not self.has_account:
            return None
        return AccountFacts(not self.account.is_trusted, devices, self.account.visitors.has_pair, is_known)

    cdef bint is_revoked(self) except -1:
        return self.visit is None or self.sources.is_revoked(self.keys, self.storage)

    cdef list _read_markers(self, round):
        """The place of each reply, and the run of the Redis process that gives it."""
        markers, reads = self.keys.markers, []
        for connection in tuple(round.nodes):
            key, node = markers.place_of(connection)
            reads.append((round.read("GET", key), node.run_id))
        return reads

    cdef bint _must_wait(self, list markers, list replies) except -1:
        """If a wait for the restore is in vain, the decision goes on without another, and says what it lacks."""
        states = self.keys.markers.states
        for place, run_id in markers:
            if (state := states[replies[place], run_id]) is not WHOLE:
                if not self.has_waited:
                    self.has_waited, self.keys.was_whole = True, False
                    return True
                self.is_unrestored |= state is LOST
                self.is_degraded = True
        if markers and not self.is_degraded:
            self.keys.was_whole = True
        self.has_waited &= self.is_degraded
        return False

    cdef int _ask_account(self, round) except -1:
        if self.pair.account:
            self.pair.read_account(round, self.storage)
        if self.mailbox:
            self.pair.read_mailbox(round, self.mailbox)
        return round.read("ZMSCORE", self.keys.labels, *self.own_accounts) if self.own_accounts else 0

    cdef int _take_account(self, list replies) except -1:
        """Its replies are the first."""
        cdef int place = 0
        if self.pair.account:
            self.account, self.has_account = self.pair.account_in(replies, place), True
            self.account.is_trusted = self.account.is_trusted and not self.is_revoked()
            place += 3
        if self.mailbox:
            self.mailbox_accounts = self.pair.mailbox_in(replies, place)
            self.email.accounts = self.mailbox_accounts.others + 1
            place += 2
        if self.own_accounts:
            self.fraud_accounts = self.pair.count_fraud(replies[place])
        return 0

    cdef bint _has_room(self) except -1:
        """On a node that is nearly full, only a visitor that has an account adds to the counters."""
        if not (self.accounts.others or self.accounts.has_pair):
            for entry in self.entries:
                if not owner_of(self.keys.store, (<Entry>entry).key).has_room:
                    return False
        return True

    cdef int _take_counts(self, list replies, bint adds) except -1:
        cdef int made = 0
        for entry in self.entries:
            made += (<Entry>entry).show(replies, self.inputs, self.may_make_keys)
        if made and not self.may_make_keys:
            self.is_degraded = True
        elif made and adds and self.ration_key is not None:
            round = self.keys.round()
            round.write("ZINCRBY", self.ration_key, made, b"")
            round.write("PEXPIRE", self.ration_key, <int>DAY_MS)
        return 0

    async def _read_relatives(self, relatives):
        keys, self.relatives = self.keys, relatives
        if relatives.twins:
            await relatives.add_twins_of_twins()
            if await has_queued_split(keys, self.visitor_id):
                await self.record.await_splits(self.visitor_id)
                self.is_degraded |= await has_queued_split(keys, self.visitor_id)
                accounts = self.pair.read_accounts(round := keys.round())
                self.accounts = self.pair.side_in(await round, accounts)
        await self._await_whole(relatives.keys)
        self.relatives_accounts = await relatives.count_accounts(self.pair.account)

    async def _await_whole(self, needed):
        """A trip for the markers alone, of the nodes that have those keys."""
        while True:
            round = self.keys.round()
            round.nodes.extend({owner_of(self.keys.store, key) for key in needed})
            markers = self._read_markers(round)
            if not self._must_wait(markers, await round):
                return
            await self.record.await_restore()


cdef bint holds_a_range(str entry) except -1:
    """Whether it holds all the addresses that a truncated one stands for."""
    network = Network.parse(entry)
    return network.prefix <= (24 if network.bits == 32 else 48)
