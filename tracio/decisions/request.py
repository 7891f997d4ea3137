"""One call's way to its answer: read the facts, judge them, and commit.

A new pair takes a third round trip. It is added only if the visitor's accounts are still as many as the rules saw, or
else the rules run again. The other writes leave before the answer, but nobody waits for them.
"""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import msgspec

from tracio._core.base.errors import Refusal
from tracio._core.redis.rounds import Round
from tracio.base.clock import now_ms
from tracio.base.fatal import start_critical
from tracio.decisions import outcome
from tracio.decisions.facts import Reader
from tracio.decisions.pairs import Side, make_known
from tracio.decisions.policy import ALREADY_USED, EXPIRED, REPLAYED, Ruling, inputs_of, rule_on
from tracio.decisions.rule_time import RuleTime
from tracio.decisions.rules.stored import rules_of
from tracio.decisions.shapes import AccountFacts, Answer, Question, VisitorFacts
from tracio.decisions.uses import CALLER_END, Use
from tracio.events.query.stored import Key, Stored
from tracio.events.shapes import Reason
from tracio.stores.clickhouse.schema.spooled import PairState

log = logging.getLogger(__name__)

MAX_CLAIMS = 200  # each try that fails means that another account of this visitor has just been confirmed
REWRITE_PAUSES_S = (0.1, 0.3, 1, 3, 10)


class Decided(msgspec.Struct):
    """An answer, and what else the record keeps."""

    key: Key
    answer: Answer
    ruling: Ruling
    row: Stored | None = None
    inputs: dict[str, Any] | None = None
    account: bytes = b""
    pairing: PairState = PairState.NONE
    makes_known: bool = False
    mark: bytes = b""
    mailbox: bytes = b""


async def decide(reader: Reader, rule_time: RuleTime, idempotency_key: str | None) -> Decided | Answer:
    """A repeat gets only its answer, since it is on record already."""
    site, key, has_event = reader.keys.site, reader.key, bool(reader.visitor_id)
    if has_event and now_ms() - key.timestamp > site.event_lifetime_s * 1000:
        await reader.read_visitor(None)
        return await _refuse(reader, EXPIRED)
    use = None
    if has_event or idempotency_key:
        use = Use(reader.keys, key if has_event else None, reader.question, idempotency_key)
    is_mine = True
    try:
        mark = await reader.read_visitor(use)
        if use and mark and use.is_repeat_of(mark):
            is_mine = False
            mark = await use.settle(mark)
        if is_mine := mark is None:
            return await _decide_first(reader, rule_time, use)
    except BaseException:
        if use and is_mine:
            use.give_up()
        raise
    if use and mark and use.is_repeat_of(mark):
        return await _repeat(reader, outcome.unpacked(mark[CALLER_END:]))
    return await _refuse(reader, ALREADY_USED)


async def preview(reader: Reader) -> Ruling:
    """What lists and rules say, with nothing used, counted or confirmed."""
    await reader.read_visitor(None)
    await reader.read_event()
    await reader.read_lists()
    await reader.read_account(is_counted=False)
    return _judge(reader)[0]


async def _decide_first(reader: Reader, rule_time: RuleTime, use: Use | None) -> Decided:
    await reader.read_event()
    visit = reader.facts.visit
    if use and visit and (visit.row.replayed or "decision" in visit.row.updates):  # if Redis has forgotten its mark
        use.give_up()
        return await _refuse(reader, ALREADY_USED)
    await reader.read_lists()
    await reader.read_account(is_counted=True)
    decided, is_claimed = await _judge_and_claim(reader, rule_time)
    answer, question = decided.answer, reader.question
    if decided.ruling.decision == "allow" and question.linked_id and question.confirm:
        _confirm(reader, decided)
    if use and use.is_repeatable:
        decided.mark = use.mark + outcome.packed(answer, decided.pairing != PairState.NONE)

    def write(round: Round) -> None:
        pair, timestamp = reader.pair, reader.key.timestamp
        if decided.pairing != PairState.NONE:
            pair.add(round, timestamp, is_claimed=is_claimed)
        if visit and decided.pairing == PairState.TRUSTED:
            pair.trust(round, visit.row.lineage, timestamp)
        if decided.makes_known:
            make_known(reader.keys, round, pair.account, now_ms(), reader.mailbox)
        if use and decided.mark:
            use.keep(round, decided.mark)

    write(round := reader.keys.round())
    round.on_failure = lambda: start_critical(_write_again(reader, write))
    return decided


async def _judge_and_claim(reader: Reader, rule_time: RuleTime) -> tuple[Decided, bool]:
    """Also returns whether the visitor's side of the pair was written."""
    facts, question, pair = reader.facts, reader.question, reader.pair
    wants_pair = reader.visitor_id and question.linked_id and question.confirm and not facts.accounts.has_pair
    for _ in range(MAX_CLAIMS):
        ruling, inputs = await rule_time.run(_judge, reader)
        if ruling.decision != "allow" or not wants_pair:
            return _decided(reader, ruling, inputs), False
        pair.claim(round := reader.keys.round(), reader.key.timestamp, facts.accounts.others)
        found = Side(*(await round)[0])
        if found.others == facts.accounts.others:
            break
        facts.accounts = found
    else:
        raise Refusal(429, "too_many_requests", "this visitor has too many decisions under way", {"Retry-After": 1})
    # Relatives' accounts are read again after the claim, so that of two that race, at least one sees both.
    if reader.relatives and (theirs := await reader.relatives.count_accounts(pair.account)) > facts.relatives_accounts:
        facts.relatives_accounts = theirs
        ruling, inputs = _judge(reader)
        if ruling.decision != "allow" and not found.has_pair:
            pair.remove(round := reader.keys.round(), reader.key.timestamp)
            await round
    return _decided(reader, ruling, inputs), True


def _judge(reader: Reader) -> tuple[Ruling, dict[str, Any]]:
    facts, question, site = reader.facts, reader.question, reader.keys.site
    inputs = inputs_of(question, facts.event, *_counted(reader), facts.counts, facts.email)
    missing = site.no_event if question.expect_event and not reader.visitor_id else "allow"
    return rule_on(inputs, facts.entries, rules_of(site), facts.is_guess, facts.is_relative_blocked, missing), inputs


def _confirm(reader: Reader, decided: Decided) -> None:
    """Until Redis is restored it cannot tell a known account, so a new trust waits for the restored record."""
    answer, facts = decided.answer, reader.facts
    assert facts.account and answer.account
    decided.makes_known = not facts.account.is_known or bool(reader.mailbox and not reader.has_mailbox)
    if not reader.visitor_id:
        return
    _show_confirmed(answer)
    is_earned = not answer.account.known or answer.action in reader.keys.site.trust_actions
    if facts.account.is_trusted:  # perhaps only provisionally, which a renewal must not make final
        decided.pairing = PairState.PAIRED if facts.is_unrestored else PairState.TRUSTED
    elif is_earned and not reader.is_revoked():
        decided.pairing = PairState.PROVISIONAL if facts.is_unrestored else PairState.TRUSTED
    else:
        decided.pairing = PairState.PAIRED


async def _write_again(reader: Reader, write: Callable[[Round], None]) -> None:
    """After a broken connection. If Redis has restarted meanwhile, the record brings these writes back anyway."""
    for pause_s in REWRITE_PAUSES_S:
        await asyncio.sleep(pause_s)
        write(round := reader.keys.round())
        try:
            await round
        except Refusal:
            continue
        return
    log.error("Redis did not take a decision's last writes", extra={"site": reader.keys.site.id})


async def _refuse(reader: Reader, reason: Reason) -> Decided:
    await reader.read_what_can_be()
    is_replay = reader.facts.visit is not None and reader.facts.visit.row.replayed
    decided = _decided(reader, Ruling("block", [REPLAYED if is_replay else reason]), None)
    decided.answer.first_use, decided.answer.retry = False, not is_replay
    return decided


async def _repeat(reader: Reader, kept: outcome.Kept) -> Answer:
    await reader.read_event()
    visitor = VisitorFacts(reader.visitor_id, *kept.accounts) if kept.accounts else None
    ruling = kept.ruling(rules_of(reader.keys.site))
    answer = answer_of(reader.question, ruling, visitor, kept.account_facts())
    answer.event, answer.degraded, answer.decision_id = reader.facts.event, kept.is_degraded, kept.decision_id
    if email := reader.facts.email:
        answer.email, email.accounts = email, kept.mailbox_accounts
    if kept.is_confirmed:
        _show_confirmed(answer)
    return answer


def _counted(reader: Reader) -> tuple[VisitorFacts | None, AccountFacts | None]:
    return reader.facts.of_visitor(reader.visitor_id, bool(reader.pair.account)), reader.facts.of_account()


def _decided(reader: Reader, ruling: Ruling, inputs: dict[str, Any] | None) -> Decided:
    facts, answer = reader.facts, answer_of(reader.question, ruling, *_counted(reader))
    answer.event, answer.degraded = facts.event, facts.is_degraded or facts.is_unrestored
    answer.email = facts.email
    if not reader.visitor_id:
        answer.decision_id = reader.keys.ids.format(*reader.key)
    row = facts.visit.row if facts.visit else None
    return Decided(reader.key, answer, ruling, row, inputs, reader.pair.account, mailbox=reader.mailbox)


def answer_of(question: Question, ruling: Ruling, visitor: VisitorFacts | None, account: AccountFacts | None) -> Answer:
    return Answer(
        *(ruling.decision, ruling.reasons, list(ruling.shadow), visitor is not None, visitor, account, None),
        *(question.action, question.linked_id, list(ruling.failed)),
        facts=question.facts,
    )


def _show_confirmed(answer: Answer) -> None:
    if answer.event:
        answer.event.linked_id, answer.event.tracio.linked_id_source = answer.linked_id, "backend"
