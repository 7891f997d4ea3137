"""What all the decisions of one decider share. request.py takes one of them through Redis."""

import logging
import random
import time
from collections import Counter, defaultdict

import msgspec

from tracio._core.base.errors import unavailable
from tracio.base.clock import DAY_MS, now_ms
from tracio.base.logs import Throttle
from tracio.control.document import Control, Site
from tracio.decisions.devices import is_revoked
from tracio.decisions.facts import Reader, Record, Sources
from tracio.decisions.keys import KeysBySite
from tracio.decisions.lists.matcher import Matcher
from tracio.decisions.mailboxes import DisposableDomains
from tracio.decisions.meters import DecisionMeters
from tracio.decisions.policy import UNKNOWN_EVENT, Ruling
from tracio.decisions.record import row_of
from tracio.decisions.request import Decided, answer_of, decide
from tracio.decisions.rule_time import RuleTime
from tracio.decisions.shapes import Answer, Question
from tracio.events.ingest.row_log import RowLog
from tracio.events.query.scope import ids_of
from tracio.events.query.stored import NO_VISITOR, Key
from tracio.stores.journal.follower import Follower

log = logging.getLogger(__name__)

MAX_RECORDED_REFUSALS = 1_000  # of one site in a minute: of IDs that are forged, replayed, used or expired

_encode = msgspec.json.Encoder().encode


class DecisionService:
    def __init__(
        self,
        keys: KeysBySite,
        lists: Matcher,
        journal: Follower,
        rows: RowLog,
        meters: DecisionMeters,
        disposable: DisposableDomains,
    ) -> None:
        self._keys = keys
        self._erased = journal.erased
        self._sources = Sources(lists, lambda keys, storage: is_revoked(journal, keys.site, storage), disposable)
        self._rows = rows
        self._meters = meters
        self._rule_times = defaultdict[int, RuleTime](RuleTime)
        self._minute, self._refusals = 0, Counter[int]()
        self._log_throttle = Throttle()

    async def decide(
        self, control: Control, site: Site, question: Question, idempotency_key: str | None, record: Record
    ) -> tuple[bytes, Key | None]:
        """The answer, and unless it is a repeat or for an unknown event, what it is recorded under."""
        began = time.perf_counter()
        try:
            if self._rows.is_full:
                raise unavailable("this host cannot record decisions, as its disk is full")
            key = self._key_of(site, question.event_id)
            if key is None:
                answer = answer_of(question, ruling := Ruling("block", [UNKNOWN_EVENT]), None, None)
                decided: Decided | Answer = Decided(_own_key(), answer, ruling)
            else:
                reader = Reader(await self._keys.of(site.id, control), self._sources, record, key, question)
                decided = await decide(reader, self._rule_times[site.id], idempotency_key)
        except Exception:
            self._meters.cells.unanswered += 1
            raise
        if isinstance(decided, Answer):
            return _encode(decided), None
        answer = decided.answer
        if decided.inputs or self._may_record_refusal(site.id):
            answer.degraded |= not self._rows.open()
            self._rows.append(row_of(site, decided, question.ip_address))
        self._meters.count(answer, time.perf_counter() - began, site.id)
        if answer.failed and self._log_throttle.is_due():
            facts = {"site": site.id, "rule": answer.failed[0].code, "reason": answer.failed[0].message}
            log.warning("a rule failed, and so did not match", extra=facts)
        return _encode(answer), key

    def _key_of(self, site: Site, event_id: str | None) -> Key | None:
        """None for an event that the site does not have."""
        if not event_id:
            return _own_key()
        parsed = ids_of(site.hash_key).parse(event_id)
        if parsed is None or parsed[0] == NO_VISITOR or parsed[1] < now_ms() - site.retention_days * DAY_MS:
            return None
        return None if self._erased.has(site.id, parsed[0]) else Key(*parsed)

    def _may_record_refusal(self, site_id: int) -> bool:
        if (minute := now_ms() // 60_000) != self._minute:
            self._minute, self._refusals = minute, Counter()
        self._refusals[site_id] += 1
        is_dropped = self._refusals[site_id] > MAX_RECORDED_REFUSALS
        self._meters.cells.dropped += is_dropped
        return not is_dropped


def _own_key() -> Key:
    return Key(NO_VISITOR, now_ms(), random.getrandbits(32))
