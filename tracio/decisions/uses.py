"""An event is good for one decision. The first call to mark it decides, and its repeats get the same outcome."""

import asyncio
import random
import time

import msgspec

from tracio._core.redis.commands import load_script
from tracio._core.redis.rounds import Round
from tracio.base.clock import HOUR_MS
from tracio.decisions.keys import SiteKeys
from tracio.decisions.shapes import Question
from tracio.events.query.stored import Key

KEPT_MS = HOUR_MS + 120_000  # the longest that a site can let an event be good, and some for the hosts' clocks
MAX_MARKS = 100  # of one visitor; an event older than a dropped mark counts as used
REPEAT_WAIT_S = 3.0  # for the first call's outcome; after it, that call is taken to have died
REPEAT_POLL_S = 0.01
CALLER_END = 12  # of a mark

_USE = load_script(__package__, "use.lua")
_encode = msgspec.json.Encoder().encode


class Use:
    """Without an event, the caller's key stands for one."""

    def __init__(self, keys: SiteKeys, event: Key | None, question: Question, idempotency_key: str | None) -> None:
        self._keys = keys
        self.is_repeatable = bool(idempotency_key)
        caller = keys.digest(_call_of(idempotency_key, question)) if idempotency_key else random.randbytes(8)
        if event:
            self.key, self._timestamp, self._life_ms = keys.uses.of_visitor(event.visitor_id), event.timestamp, KEPT_MS
        else:
            self.key, self._timestamp, self._life_ms = keys.uses.of_digest(caller), 0, keys.site.event_lifetime_s * 1000
        self.mark = (event.suffix if event else 0).to_bytes(4) + caller

    def claim(self, round: Round) -> int:
        """The reply is None, or else an earlier call's mark."""
        return round.run(_USE, self.key, self._timestamp, self.mark, MAX_MARKS, self._life_ms)

    def is_repeat_of(self, mark: bytes) -> bool:
        return mark.startswith(self.mark)

    async def settle(self, mark: bytes) -> bytes | None:
        """The mark, once a call that this one repeats has answered. None if that one gave up or died."""
        deadline, found = time.monotonic() + REPEAT_WAIT_S, mark
        while found == self.mark and time.monotonic() < deadline:
            await asyncio.sleep(REPEAT_POLL_S)
            self.claim(round := self._keys.round())
            (found,) = await round
        return found if found != self.mark else None

    def keep(self, round: Round, mark: bytes) -> None:
        """Its own mark, with the outcome."""
        round.run(_USE, self.key, self._timestamp, mark, MAX_MARKS, self._life_ms)

    def give_up(self) -> None:
        """After a failure, so that the backend can ask again. Nobody waits for it."""
        self._keys.round().write("ZREM", self.key, self.mark)


def _call_of(idempotency_key: str, question: Question) -> bytes:
    """What a repeat has in common with its first call. Stored marks rest on this form."""
    asked: dict[str, object] = {"linked_id": question.linked_id, "action": question.action, "confirm": question.confirm}
    if not question.event_id:
        asked |= {"ip_address": question.ip_address, "expect_event": question.expect_event}
    if question.email or question.facts:
        asked |= {"email": question.email, "facts": sorted((question.facts or {}).items())}
    return _encode((idempotency_key, asked))


def restore(keys: SiteKeys, round: Round, event: Key, mark: bytes) -> None:
    """Longer than a bare mark, so that it wins over the claim of a call that waits for this."""
    mark = mark or event.suffix.to_bytes(4) + bytes(9)
    round.run(_USE, keys.uses.of_visitor(event.visitor_id), event.timestamp, mark, MAX_MARKS, KEPT_MS)
