"""Decisions on their way to ClickHouse, through the spool like events."""

import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, get_args

import msgspec

from tracio.decisions.policy import Ruling
from tracio.decisions.shapes import Answer
from tracio.events.ingest.queue import RowQueue
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Key, Stored
from tracio.events.shapes import Decision, Outcome
from tracio.stores.clickhouse.schema.spooled import DECISION_ROWS

MAX_UNWRITTEN = 100_000  # older decisions show on their events once ClickHouse has them
WRITTEN_AFTER_MS = 15_000  # outlasts any read that began before the insert

_OUTCOMES = {name: number for number, name in enumerate(get_args(Outcome), start=1)}
_encode = msgspec.json.Encoder().encode


class Recorder(RowQueue):
    def __init__(self, written_until_ms: Callable[[], int]) -> None:
        super().__init__(DECISION_ROWS)
        self._written_until_ms = written_until_ms
        self._last_us = 0
        self._unwritten: OrderedDict[tuple[int, Key, bool], tuple[int, bytes, str | None]] = OrderedDict()

    def add(
        self, site_id: int, key: Key, row: Stored | None, answer: Answer, ruling: Ruling, inputs: dict[str, Any] | None
    ) -> None:
        self._last_us = decided_us = max(time.time_ns() // 1000, self._last_us + 1)
        confirmed = answer.event.linked_id if answer.event else None
        summary = _encode(
            Decision(
                *(answer.decision, answer.reasons, answer.shadow, answer.first_use, bool(confirmed)),
                *(decided_us // 1000, answer.action, answer.linked_id, answer.failed, answer.degraded),
            )
        )
        claim = row.claimed_linked_id if row and confirmed and row.claimed_linked_id != confirmed else ""
        self.put(
            DECISION_ROWS.pack(
                *(site_id, *key, decided_us, _OUTCOMES[answer.decision], _OUTCOMES[ruling.floor]),
                *(answer.first_use, bool(confirmed), ruling.is_trusted),
                *(answer.action or "", answer.linked_id or "", claim, row.ip_address if row else ""),
                answer.reasons and [each.code for each in answer.reasons],
                answer.shadow and [each.code for each in answer.shadow],
                answer.failed and [each.code for each in answer.failed],
                summary,
                _encode(inputs) if inputs else b"",
            )
        )
        self._remember((site_id, key, answer.first_use), (decided_us, summary, confirmed))

    def show_on(self, events: SiteEvents, event: Stored) -> bool:
        """Adds what this host has decided of the event, and ClickHouse may not have yet. Returns whether it had any."""
        has_any = False
        for field, is_first_use in (("decision", True), ("refusal", False)):
            if found := self._unwritten.get((events.site.id, event.key, is_first_use)):
                decided_us, summary, confirmed = found
                if events.was_erased(msgspec.json.decode(summary).get("linked_id"), decided_us // 1000):
                    continue
                event.updates[field] = summary.decode()
                if confirmed and (event.version < decided_us or "linked_id" not in event.updates):
                    event.updates["linked_id"] = confirmed
                has_any = True
        return has_any

    def _remember(self, name: tuple[int, Key, bool], facts: tuple[int, bytes, str | None]) -> None:
        unwritten, written_us = self._unwritten, (self._written_until_ms() - WRITTEN_AFTER_MS) * 1000
        unwritten.pop(name, None)
        while unwritten and (len(unwritten) >= MAX_UNWRITTEN or next(iter(unwritten.values()))[0] < written_us):
            unwritten.popitem(last=False)
        unwritten[name] = facts
