"""An event is good for one decision. Whoever marks it first decides, and a repeat of that call gets the same answer."""

import asyncio
import random
import time

import msgspec

from tracio._core.redis.commands import load_script
from tracio._core.redis.rounds import Round
from tracio.base.clock import HOUR_MS, now_ms
from tracio.decisions.keys import SiteKeys
from tracio.decisions.shapes import Question
from tracio.events.query.stored import Key

KEPT_MS = HOUR_MS + 120_000  # the longest that a site can let an event be good, and some for the hosts' clocks
REPEAT_WAIT_S = 3.0  # for the first call's answer; after it, that call is taken to have died
REPEAT_POLL_S = 0.01

NAMELESS = b'"linked_id":\0'  # in a kept answer; a repeat of the call brings the account's name itself

_USE = load_script(__package__, "use.lua")


class Use:
    def __init__(self, site_keys: SiteKeys, event: Key, question: Question, idempotency_key: str | None) -> None:
        self._site_keys = site_keys
        self._key = site_keys.uses.of_visitor(event.visitor_id)
        self._timestamp = event.timestamp
        self._is_repeatable = bool(idempotency_key)
        self._named = b'"linked_id":' + msgspec.json.encode(question.linked_id)
        caller = site_keys.digest(msgspec.json.encode([idempotency_key, question])) if idempotency_key else None
        self._mark = event.suffix.to_bytes(4) + (caller or random.getrandbits(64).to_bytes(8))

    def claim(self, round: Round) -> int:
        """The reply is None, or else an earlier call's mark."""
        return self._put(round, self._mark)

    def is_repeat_of(self, mark: bytes) -> bool:
        return mark.startswith(self._mark)

    async def settle(self, mark: bytes) -> bytes | None:
        """The mark, once a call that this one repeats has answered. None if that one gave up or died."""
        deadline, found = time.monotonic() + REPEAT_WAIT_S, mark
        while found == self._mark and time.monotonic() < deadline:
            await asyncio.sleep(REPEAT_POLL_S)
            self.claim(round := self._site_keys.round())
            (found,) = await round
        return found if found != self._mark else None

    def answer_in(self, mark: bytes) -> bytes:
        return mark[len(self._mark) :].replace(NAMELESS, self._named)

    def keep(self, round: Round, answer: bytes) -> None:
        if self._is_repeatable:
            self._put(round, self._mark + answer.replace(self._named, NAMELESS))

    def give_up(self) -> None:
        """After a failure, so that the backend can ask again. Nobody waits for it."""
        self._site_keys.round().write("ZREM", self._key, self._mark)

    def _put(self, round: Round, mark: bytes) -> int:
        return round.run(_USE, self._key, self._timestamp, mark, now_ms() - KEPT_MS, KEPT_MS)
