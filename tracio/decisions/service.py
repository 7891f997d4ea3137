"""What all of a host's decisions share. request.py takes one of them through Redis."""

import asyncio
import logging
import time
from collections.abc import Callable

import msgspec

from tracio._core.base.errors import Refusal
from tracio.base.logs import Throttle
from tracio.base.shared_memory import SharedMemory, WorkerCells
from tracio.control.document import Site
from tracio.control.registry import Registry
from tracio.decisions.history import pairs_of, undo_pair
from tracio.decisions.keys import Connections
from tracio.decisions.lists.matcher import Matcher
from tracio.decisions.meters import DecisionMeters
from tracio.decisions.pairs import Pair
from tracio.decisions.policy import UNKNOWN_EVENT
from tracio.decisions.record import Recorder
from tracio.decisions.refill import Record, Refiller
from tracio.decisions.request import DecisionRequest
from tracio.decisions.rules.stored import rules_of
from tracio.decisions.shapes import Answer, Question
from tracio.decisions.visits import Load
from tracio.events.ingest.flusher import Flusher
from tracio.events.ingest.spool import Spool
from tracio.events.query.filters import END_OF_TIME_MS
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Stored
from tracio.events.shapes import RuleAction
from tracio.stores.journal.follower import Follower

log = logging.getLogger(__name__)

FOLLOW_S = 0.1

_UNKNOWN = Answer("block", [UNKNOWN_EVENT], [], False, None, None, None)


class DecisionService:
    """Call `open` on the event loop before anything else."""

    def __init__(self, registry: Registry, shared: SharedMemory, lists: Matcher, record: Record) -> None:
        settings, cells = registry.settings, WorkerCells()
        self.listeners: list[
            Callable[[Site, str, bytes], None]
        ] = []  # told of each answer, and its visitor; none blocks
        self.recorder = Recorder(lambda: record.writer.written_until_ms)
        limit_bytes = settings.spool_limit_mb << 20
        self.flusher = Flusher(Spool(settings.directory), limit_bytes, shared, cells, source=self.recorder)
        self.meters = DecisionMeters(cells)
        self._registry = registry
        self._shared = shared
        self._lists = lists
        self._record = record
        self._journal = Follower(settings.directory)
        self._complaints = Throttle()

    def open(self) -> asyncio.Task[None]:
        """The task ends only if it fails."""
        self._journal.follow()
        self._connections = Connections(self._registry.settings.directory, self._registry.vault, self._shared)
        self.refiller = Refiller(self._connections, self._registry.vault, self._record, self._journal.erased.has)
        return asyncio.create_task(self._maintain())

    async def decide(
        self, events: SiteEvents, event_id: str, question: Question, idempotency_key: str | None, load: Load
    ) -> bytes:
        began, site_id = time.perf_counter(), events.site.id
        try:
            key = events.parse(event_id)
            if key is None or key.timestamp < events.oldest_ms or self._journal.erased.has(site_id, key.visitor_id):
                self.meters.count(_UNKNOWN, time.perf_counter() - began)
                return msgspec.json.encode(_UNKNOWN)
            request = DecisionRequest(
                await self._connections.of(site_id), self.refiller, self._lists, events.ids, key, question, load
            )
            text = await request.decide(event_id, idempotency_key)
        except Exception:
            self.meters.unanswered += 1
            raise
        if answer := request.answer:
            row = request.visit.row if request.visit else None
            self.recorder.add(site_id, key, row, answer, request.ruling, request.inputs)
            self.meters.count(answer, time.perf_counter() - began)
            self._announce(events.site, key.visitor_id, answer, text)
        return text

    async def preview(self, events: SiteEvents, event: Stored, ruleset_id: str) -> RuleAction:
        """The action and the account are those that the backend has named for this event, if it has."""

        async def load() -> Stored:
            return event

        action = msgspec.json.decode(event.updates.get("decision", "{}")).get("action")
        question, site_keys = (
            Question(event.updates.get("linked_id") or None, action),
            await self._connections.of(events.site.id),
        )
        request = DecisionRequest(site_keys, self.refiller, self._lists, events.ids, event.key, question, load)
        ruling = await request.preview(events.ids.format(*event.key))
        if ruling.decision != "block":
            return RuleAction(ruleset_id, "allow")
        code = ruling.reasons[0].code
        conditions = {rule.id: rule.when for rule in rules_of(site_keys.site).rules}
        return RuleAction(ruleset_id, "block", code, conditions.get(code))

    async def undo(self, events: SiteEvents, visitor_id: str, linked_id: str) -> None:
        """ClickHouse first, or a refill would bring the pair back."""
        site_keys = await self._connections.of(events.site.id)
        pair = Pair(site_keys, visitor_id, linked_id)
        pair.count_accounts(round := site_keys.round())
        if not (await round)[0][1]:
            recorded = await self._record.run(lambda: pairs_of(events, [linked_id], 0, visitor_id))
            if not any(row.is_confirmed for row in recorded):
                raise Refusal(404, "pair_not_found", "this visitor and linked ID are no confirmed pair")
        await self._record.run(lambda: undo_pair(events, visitor_id, linked_id))
        pair.remove(round := site_keys.round(), END_OF_TIME_MS)
        await round

    async def _maintain(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._connections.keep_open())
            group.create_task(self.refiller.keep_whole())
            while True:
                await asyncio.sleep(FOLLOW_S)
                self._journal.follow()

    def _announce(self, site: Site, visitor_id: str, answer: Answer, text: bytes) -> None:
        if answer.failed and self._complaints.is_due():
            facts = {"site": site.id, "rule": answer.failed[0].code, "reason": answer.failed[0].message}
            log.warning("a rule failed, and so did not match", extra=facts)
        for listener in self.listeners:
            listener(site, visitor_id, text)
