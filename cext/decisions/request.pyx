"""One call's way to its answer: read the facts, judge them, and commit.

A new pair takes a third round trip. It is added only if the visitor's accounts, and the mailbox's, are still as many as
the rules saw, or else the rules run again. The other writes leave before the answer, but nobody waits for them.
"""

cimport cython

from ..base.system cimport wall_ms
from .facts cimport Facts
from .pairs cimport Side
from .uses cimport Use

import asyncio
import logging

from tracio.base.fatal import start_critical
from tracio.decisions import outcome
from tracio.decisions.policy import ALREADY_USED, EXPIRED, REPLAYED, UNKNOWN_EVENT, Ruling, rule_on
from tracio.decisions.shapes import Answer, VisitorFacts
from tracio.stores.clickhouse.schema.spooled import PairState

from ..base.errors import Refusal
from .pairs import make_known
from .uses import CALLER_END, caller_of

log = logging.getLogger(__name__)

REWRITE_PAUSES_S = (0.1, 0.3, 1, 3, 10)

cdef enum:
    MAX_CLAIMS = 200  # each try that fails means that another account of this visitor has just been confirmed

cdef int PAIRED = PairState.PAIRED, PROVISIONAL = PairState.PROVISIONAL, TRUSTED = PairState.TRUSTED


@cython.final
cdef class Decision:
    """An answer, and what else the record keeps."""

    def __init__(self, Facts facts not None):
        self.facts, self.key, self.mark = facts, facts.key, b""

    async def decide(self, str idempotency_key):
        cdef Facts facts = self.facts
        cdef Use use = None
        cdef bint is_mine = True
        if facts.visitor_id and wall_ms() - facts.timestamp > facts.site.event_lifetime_s * 1000:
            await facts.read_visitor(None)
            return await self._refuse(EXPIRED)
        if facts.visitor_id or idempotency_key:
            caller = caller_of(facts.keys, idempotency_key, facts.question) if idempotency_key else b""
            use = self.use = Use(facts.keys, facts.key, caller)
        try:
            mark = await facts.read_visitor(use)
            if use is not None and use.is_repeat_of(mark):
                is_mine = False
                mark = await use.settle(mark)
            if is_mine := mark is None:
                return await self._decide_first()
        except BaseException:
            if use is not None and is_mine:
                use.give_up()
            raise
        if use.is_repeat_of(mark):
            return await self._repeat(outcome.unpacked(mark[CALLER_END:]))
        return await self._refuse(ALREADY_USED)

    async def _decide_first(self):
        cdef Facts facts = self.facts
        await facts.read_event()
        if facts.row is not None and (facts.row.replayed or "decision" in facts.row.updates):
            self.use.give_up()  # Redis had forgotten its mark, or it needs none
            return await self._refuse(ALREADY_USED)
        await facts.read_subject(True)
        cdef bint confirms = len(facts.pair.account) > 0 and facts.question.confirm
        await self._judge_and_claim(confirms)
        self._answer()
        if confirms and self.ruling.decision == "allow":
            self._confirm()
        if self.use is not None and self.use.is_repeatable:
            self.mark = self.use.mark + outcome.packed(self.answer, self.pairing != 0)
        self._write(round := facts.keys.round())
        round.on_failure = self._on_failure

    async def _judge_and_claim(self, bint confirms):
        cdef Facts facts = self.facts
        cdef bint wants_pair = confirms and len(facts.visitor_id) > 0 and not facts.accounts.has_pair
        cdef bint wants_mailbox = confirms and len(facts.mailbox) > 0 and not facts.mailbox_accounts.has_pair
        cdef bint added_pair = False, added_mailbox = False
        cdef Side found
        time = facts.keys.rule_time
        for _ in range(MAX_CLAIMS):
            if time.is_resting:
                await time.await_turn()
            time.run((<object>self)._judge)
            if self.ruling.decision != "allow" or not (wants_pair or wants_mailbox):
                break
            round = facts.keys.round()
            pair = facts.pair.claim(round, facts.timestamp, facts.accounts.others) if wants_pair else None
            if wants_mailbox:
                mailbox = facts.pair.claim_mailbox(round, facts.mailbox, facts.mailbox_accounts.others)
            replies = await round
            if wants_pair:
                found.others, found.has_pair = replies[pair]
                wants_pair, facts.accounts.others = found.others != facts.accounts.others, found.others
                self.has_claimed, added_pair = not wants_pair, not (wants_pair or found.has_pair)
            if wants_mailbox:
                found.others, found.has_pair = replies[mailbox]
                wants_mailbox = found.others != facts.mailbox_accounts.others
                facts.mailbox_accounts.others, added_mailbox = found.others, not (wants_mailbox or found.has_pair)
            if not (wants_pair or wants_mailbox):
                break
        else:
            self.ruling = None
        # Relatives' accounts are read again after the claim, so that of two that race, at least one sees both.
        if self.has_claimed and facts.relatives is not None and self.ruling is not None:
            if (theirs := await facts.relatives.count_accounts(facts.pair.account)) > facts.relatives_accounts:
                facts.relatives_accounts = theirs
                self._judge()
        if (added_pair or added_mailbox) and (self.ruling is None or self.ruling.decision != "allow"):
            round = facts.keys.round()
            if added_pair:
                facts.pair.remove(round, facts.timestamp)
            if added_mailbox:
                facts.pair.release_mailbox(round, facts.mailbox)
            await round
        if self.ruling is None:
            raise Refusal(429, "too_many_requests", "this visitor has too many decisions under way", {"Retry-After": 1})

    cpdef int _judge(self) except -1:
        cdef Facts facts = self.facts
        missing = facts.site.no_event if not facts.visitor_id and facts.question.expect_event else "allow"
        facts.update_inputs()
        self.is_judged = True
        self.ruling = rule_on(
            facts.inputs, facts.matches, facts.keys.rules, facts.is_guess, facts.is_relative_blocked, missing
        )
        return 0

    cdef int _answer(self) except -1:
        cdef Facts facts = self.facts
        answer = self.answer = answer_of(facts.question, self.ruling, facts.of_visitor(), facts.of_account())
        answer.event, answer.email, answer.degraded = facts.event, facts.email, facts.is_degraded
        answer.failed += facts.failed
        if not facts.visitor_id:
            answer.decision_id = facts.keys.ids.format(*facts.key)
        return 0

    cdef int _confirm(self) except -1:
        """Until Redis is restored it cannot tell a known account, so a new trust waits for the restored record."""
        cdef Facts facts = self.facts
        self.makes_known = not facts.account.is_known or len(facts.mailbox) > 0 and not facts.mailbox_accounts.has_pair
        if not facts.visitor_id:
            return 0
        show_confirmed(self.answer)
        cdef bint is_earned = not self.answer.account.known or self.answer.action in facts.site.trust_actions
        if facts.account.is_trusted:  # perhaps only provisionally, which a renewal must not make final
            self.pairing = PAIRED if facts.is_unrestored else TRUSTED
        elif is_earned and not facts.is_revoked():
            self.pairing = PROVISIONAL if facts.is_unrestored else TRUSTED
        else:
            self.pairing = PAIRED
        return 0

    cdef int _write(self, round) except -1:
        cdef Facts facts = self.facts
        if self.pairing:
            facts.pair.confirm(round, facts.timestamp, self.has_claimed, facts.account.visitors)
        if self.pairing == TRUSTED and (facts.account.is_trusted or not facts.account.is_known):
            facts.pair.renew_trust(round, facts.storage, facts.timestamp)
        elif self.pairing == TRUSTED:
            facts.pair.trust(round, facts.storage, facts.timestamp)
        if self.makes_known:
            make_known(facts.keys, round, facts.pair.account, wall_ms(), facts.mailbox)
        return self.use.keep(round, self.mark) if self.mark else 0

    def _on_failure(self):
        start_critical(self._write_again())

    async def _write_again(self):
        """After a broken connection. If Redis has restarted meanwhile, the record brings these writes back anyway."""
        for pause_s in REWRITE_PAUSES_S:
            await asyncio.sleep(pause_s)
            self._write(round := self.facts.keys.round())
            try:
                await round
            except Refusal:
                continue
            return
        log.error("Redis did not take a decision's last writes", extra={"site": self.facts.site.id})

    async def _refuse(self, reason):
        await self.facts.read_what_can_be()
        cdef bint is_replay = self.facts.row is not None and self.facts.row.replayed
        self.ruling = Ruling("block", [REPLAYED if is_replay else reason])
        self._answer()
        self.answer.first_use, self.answer.retry = False, not is_replay

    async def _repeat(self, kept):
        cdef Facts facts = self.facts
        await facts.read_event()
        visitor = VisitorFacts(facts.visitor_id, *kept.accounts) if kept.accounts else None
        answer = answer_of(facts.question, kept.ruling(facts.keys.rules), visitor, kept.account_facts())
        answer.event, answer.degraded, answer.decision_id = facts.event, kept.is_degraded, kept.decision_id
        if facts.email is not None:
            answer.email, facts.email.accounts = facts.email, kept.mailbox_accounts
        if kept.is_confirmed:
            show_confirmed(answer)
        self.answer, self.is_repeat = answer, True


async def preview(keys, sources, record, key, question):
    """What lists and rules say, with nothing used, counted or confirmed."""
    cdef Decision decision = Decision(Facts(keys, sources, record, key, question))
    await decision.facts.read_visitor(None)
    await decision.facts.read_event()
    await decision.facts.read_subject(False)
    decision._judge()
    return decision.ruling


cdef Decision of_unknown_event(key, question):
    cdef Decision decision = Decision.__new__(Decision)
    decision.key, decision.mark, decision.ruling = key, b"", Ruling("block", [UNKNOWN_EVENT])
    decision.answer = answer_of(question, decision.ruling, None, None)
    return decision


cdef object answer_of(question, ruling, visitor, account):
    answer = Answer(
        ruling.decision, ruling.reasons, list(ruling.shadow), visitor is not None, visitor, account, None,
        question.action, question.linked_id, list(ruling.failed),
    )
    answer.facts = question.facts
    return answer


cdef int show_confirmed(answer) except -1:
    if (event := answer.event) is not None:
        event.linked_id, event.tracio.linked_id_source = answer.linked_id, "backend"
    return 0
