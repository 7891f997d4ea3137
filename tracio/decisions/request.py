"""One event's way to its decision. Each line below is one round trip to Redis.

read     the event's verdict, the visitor's accounts, the account's devices, the nodes' markers; mark the event used
count    the recent decisions and accounts; then lists and rules give the ruling, in memory
claim    add the pair, if the visitor's accounts are still as many as the rules saw; or else rule again
finish   the pair's other side, and the answer for a repeat of the call

The first also reads the visitor's relations. Only a visitor that has some takes further trips, for its relatives.
"""

from contextlib import suppress
from typing import Any

import msgspec

from tracio._core.base.errors import Refusal
from tracio._core.events.event_id import EventIds
from tracio._core.redis.rounds import Round
from tracio.base.clock import now_ms
from tracio.base.errors import OperatorError
from tracio.decisions.counts import count
from tracio.decisions.keys import SiteKeys
from tracio.decisions.lists.kinds import Subject, values_of
from tracio.decisions.lists.matcher import Match, Matcher
from tracio.decisions.lists.values import Network
from tracio.decisions.pairs import Pair
from tracio.decisions.policy import ALREADY_USED, EXPIRED, REPLAYED, Ruling, inputs_of, rule_on
from tracio.decisions.refill import Refiller, are_whole
from tracio.decisions.relatives import Relatives, read_relations
from tracio.decisions.rules.stored import rules_of
from tracio.decisions.shapes import AccountFacts, Answer, BriefEvent, Counts, Question, VisitorFacts
from tracio.decisions.uses import Use
from tracio.decisions.visits import Load, Visit, find_visit, is_guess, read_verdicts
from tracio.events.query.stored import Key
from tracio.events.shapes import Reason
from tracio.stores.clickhouse.schema.catalog import DatabaseError

MAX_CLAIMS = 200  # each try that fails means that another account of this visitor has just been confirmed

_encode = msgspec.json.Encoder().encode


class DecisionRequest:
    def __init__(
        self,
        site_keys: SiteKeys,
        refiller: Refiller,
        lists: Matcher,
        ids: EventIds,
        key: Key,
        question: Question,
        load: Load,
    ) -> None:
        self._site_keys = site_keys
        self._refiller = refiller
        self._lists = lists
        self._ids = ids
        self._key = key
        self._question = question
        self._load = load
        self._pair = Pair(site_keys, key.visitor_id, question.linked_id)
        self._verdicts: list[bytes] = []
        self._accounts = self._devices = (0, 0)  # how many others, and whether this pair is there
        self._relatives: Relatives | None = None
        self._relatives_accounts = 0  # that are not the visitor's own
        self._is_relative_blocked = False
        self._is_degraded = False
        self._event: BriefEvent | None = None
        self._entries: list[Match] = []
        self._is_guess = False
        # What is to be recorded. There is no answer if the call repeated another.
        self.visit: Visit | None = None
        self.inputs: dict[str, Any] | None = None
        self.ruling = Ruling("block", [])
        self.answer: Answer | None = None

    async def decide(self, event_id: str, idempotency_key: str | None) -> bytes:
        if now_ms() - self._key.timestamp > self._site_keys.site.event_lifetime_s * 1000:
            await self._read(None)
            return await self._refuse(event_id, EXPIRED)
        use = Use(self._site_keys, self._key, self._question, idempotency_key)
        is_mine = True
        try:
            if (mark := await self._read(use)) and use.is_repeat_of(mark):
                is_mine = False
                mark = await use.settle(mark)
            if is_mine := mark is None:
                return await self._decide_first(event_id, use)
        except BaseException:
            if is_mine:
                use.give_up()
            raise
        assert mark
        return use.answer_in(mark) if use.is_repeat_of(mark) else await self._refuse(event_id, ALREADY_USED)

    async def preview(self, event_id: str) -> Ruling:
        """What lists and rules say, with nothing used, counted or confirmed."""
        await self._read(None)
        visit = await self._find(event_id)
        await self._look_up(visit)
        self._rule(await count(self._site_keys, self._key.visitor_id, visit.address))
        return self.ruling

    async def _decide_first(self, event_id: str, use: Use) -> bytes:
        visit, key = await self._find(event_id), self._key
        if visit.row.replayed or "decision" in visit.row.updates:  # only ClickHouse remembers, if Redis was emptied
            use.give_up()
            return await self._refuse(event_id, ALREADY_USED)
        await self._look_up(visit)
        name = key.suffix.to_bytes(4) + key.timestamp.to_bytes(6)
        counts = await count(self._site_keys, key.visitor_id, visit.address, name, *filter(None, [self._pair.account]))
        is_confirmed = await self._rule_and_claim(counts)
        finish = self._site_keys.round()
        if is_confirmed and self._event:
            self._event.linked_id, self._event.tracio.linked_id_source = self._question.linked_id, "backend"
            self._pair.add(finish, key.timestamp, is_claimed=True)
        use.keep(finish, answer := self._conclude(is_first_use=True))
        with suppress(Refusal):  # the decision stands, and a top-up mends the pair
            await finish
        return answer

    async def _read(self, use: Use | None) -> bytes | None:
        """Returns an earlier call's mark."""
        site_keys, round = self._site_keys, self._site_keys.round()
        verdicts = read_verdicts(site_keys, round, self._key.visitor_id)
        markers = self._refiller.read_markers(site_keys, round, self._pair.keys)
        relations = read_relations(site_keys, round, self._key.visitor_id)
        mark = use.claim(round) if use else None
        replies = await self._count_pairs(round)
        self._verdicts = replies[verdicts]
        if not are_whole(site_keys, [replies[marker] for marker in markers]):
            self._is_degraded = not await self._refiller.repair(site_keys)
            await self._count_pairs(site_keys.round())
        if replies[relations]:
            await self._read_relatives(Relatives(site_keys, self._key.visitor_id, replies[relations]))
        return None if mark is None else replies[mark]

    async def _read_relatives(self, relatives: Relatives) -> None:
        site_keys, self._relatives = self._site_keys, relatives
        if relatives.twins:
            await relatives.add_twins_of_twins()
            if await self._refiller.splits.settle(site_keys, self._key.visitor_id):
                await self._count_pairs(site_keys.round())
        self._refiller.read_markers(site_keys, round := site_keys.round(), relatives.keys)
        if not are_whole(site_keys, await round) and not self._is_degraded:
            self._is_degraded = not await self._refiller.repair(site_keys)
        self._relatives_accounts = await relatives.count_accounts(self._pair.account)

    async def _count_pairs(self, round: Round) -> list[Any]:
        accounts = self._pair.count_accounts(round)
        devices = self._pair.count_devices(round) if self._question.linked_id else accounts
        replies = await round
        self._accounts, self._devices = replies[accounts], replies[devices]
        return replies

    async def _find(self, event_id: str) -> Visit:
        if self.visit is None:
            self.visit = await find_visit(self._site_keys, self._ids, self._key, self._verdicts, self._load)
            self._event = self.visit.brief(event_id)
        return self.visit

    async def _look_up(self, visit: Visit) -> None:
        row, site_id = visit.row, self._site_keys.site.id
        entries = self._lists.match(site_id, values_of(Subject(row, visit.address, self._question.linked_id)))
        if not visit.is_address_whole:
            self._is_degraded = True
            entries = [entry for entry in entries if entry.kind != "address" or _holds_a_range(entry.value)]
        self._entries = entries
        if any(entry.kind == "visitor" for entry in entries):
            self._is_guess = await is_guess(self._site_keys, row)
        if self._relatives:
            self._is_relative_blocked = any(
                entry.list == "block"
                for visitor_id in self._relatives.ids
                for entry in self._lists.match(site_id, {"visitor": visitor_id})
            )

    async def _rule_and_claim(self, counts: list[Counts]) -> bool:
        """Returns whether the pair is confirmed."""
        for _ in range(MAX_CLAIMS):
            self._rule(counts)
            if self.ruling.decision != "allow" or not self._question.linked_id or not self._question.confirm:
                return False
            self._pair.claim(round := self._site_keys.round(), self._key.timestamp, self._accounts[0])
            (accounts,) = await round
            if accounts[0] == self._accounts[0]:
                return self._relatives is None or await self._stands(self._relatives, counts, had_pair=accounts[1])
            self._accounts = accounts
        raise Refusal(429, "too_many_requests", "this visitor has too many decisions under way", {"Retry-After": 1})

    async def _stands(self, relatives: Relatives, counts: list[Counts], had_pair: int) -> bool:
        """Relatives' accounts are read again after the claim, so that of two that race, at least one sees both."""
        if (accounts := await relatives.count_accounts(self._pair.account)) > self._relatives_accounts:
            self._relatives_accounts = accounts
            self._rule(counts)
        if self.ruling.decision != "allow" and not had_pair:
            self._pair.remove(round := self._site_keys.round(), self._key.timestamp)
            await round
        return self.ruling.decision == "allow"

    def _rule(self, counts: list[Counts]) -> None:
        assert self._event
        self.inputs = inputs_of(self._question, self._event, *self._facts(), counts)
        self.ruling = rule_on(
            self.inputs, self._entries, self._is_guess, rules_of(self._site_keys.site), self._is_relative_blocked
        )

    async def _refuse(self, event_id: str, reason: Reason) -> bytes:
        """This is certain even if the event itself cannot be read."""
        with suppress(Refusal, DatabaseError, OperatorError):
            await self._find(event_id)
        self.ruling = Ruling("block", [REPLAYED if self.visit and self.visit.row.replayed else reason])
        return self._conclude(is_first_use=False)

    def _facts(self) -> tuple[VisitorFacts, AccountFacts | None]:
        others, is_paired = self._accounts
        if not self._question.linked_id:
            return VisitorFacts(self._key.visitor_id, others, others + self._relatives_accounts), None
        visitor = VisitorFacts(self._key.visitor_id, others + 1, others + 1 + self._relatives_accounts)
        return visitor, AccountFacts(not is_paired, self._devices[0] + 1)

    def _conclude(self, is_first_use: bool) -> bytes:
        ruling, question = self.ruling, self._question
        self.answer = Answer(
            *(ruling.decision, ruling.reasons, list(ruling.shadow), is_first_use, *self._facts(), self._event),
            action=question.action,
            linked_id=question.linked_id,
            failed=list(ruling.failed),
            retry=not is_first_use and ruling.reasons != [REPLAYED],
            degraded=self._is_degraded,
        )
        return _encode(self.answer)


def _holds_a_range(entry: str) -> bool:
    """Whether it holds all the addresses that a truncated one stands for."""
    network = Network.parse(entry)
    return network.prefix <= (24 if network.bits == 32 else 48)
