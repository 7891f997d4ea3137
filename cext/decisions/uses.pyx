"""An event is good for one decision. The first call to mark it decides, and its repeats get the same outcome."""

cimport cython

import asyncio
import random
import time

import msgspec

from tracio.base.clock import HOUR_MS
from tracio.events.query.stored import NO_VISITOR

from ..redis.commands import load_script

KEPT_MS = HOUR_MS + 120_000  # the longest that a site can let an event be good, and some for the hosts' clocks
MAX_MARKS = 100  # of one visitor; an event older than a dropped mark counts as used
REPEAT_WAIT_S = 3.0  # for the first call's outcome; after it, that call is taken to have died
REPEAT_POLL_S = 0.01
CALLER_END = 12  # of a mark

cdef bytes USE = load_script(__package__, "use.lua")
cdef object encode = msgspec.json.Encoder().encode


@cython.final
cdef class Use:
    """`caller` is from `caller_of`, or empty. Without an event, it stands for one."""

    def __init__(self, keys, key, bytes caller not None):
        visitor_id, timestamp, suffix = key
        self.keys, self.is_repeatable = keys, len(caller) > 0
        if visitor_id == NO_VISITOR:
            self.key, self.life_ms, suffix = keys.uses.of_digest(caller), keys.site.event_lifetime_s * 1000, 0
        else:
            self.key, self.life_ms, self.timestamp = keys.uses.of_visitor(visitor_id), KEPT_MS, timestamp
        self.mark = suffix.to_bytes(4) + (caller or random.randbytes(8))

    cdef int claim(self, round) except -1:
        """The reply is None, or else an earlier call's mark."""
        return round.run(USE, self.key, self.timestamp, self.mark, MAX_MARKS, self.life_ms)

    cdef bint is_repeat_of(self, bytes mark) except -1:
        return mark is not None and mark.startswith(self.mark)

    async def settle(self, bytes found):
        """The mark, once a call that this one repeats has answered. None if that one gave up or died."""
        deadline = time.monotonic() + REPEAT_WAIT_S
        while found == self.mark and time.monotonic() < deadline:
            await asyncio.sleep(REPEAT_POLL_S)
            self.claim(round := self.keys.round())
            (found,) = await round
        return found if found != self.mark else None

    cdef int keep(self, round, bytes mark) except -1:
        """Its own mark with the outcome, in place of the bare one."""
        round.write("ZADD", self.key, self.timestamp, mark)
        round.write("ZREM", self.key, self.mark)
        return round.write("PEXPIRE", self.key, self.life_ms)  # in case Redis has just lost the key

    cdef int give_up(self) except -1:
        """After a failure, so that the backend can ask again. Nobody waits for it."""
        return self.keys.round().write("ZREM", self.key, self.mark)


def caller_of(keys, str idempotency_key not None, question):
    """What a repeat has in common with its first call. Stored marks rest on this form."""
    asked = {"linked_id": question.linked_id, "action": question.action, "confirm": question.confirm}
    if not question.event_id:
        asked["ip_address"], asked["expect_event"] = question.ip_address, question.expect_event
    if question.email or question.facts:
        asked["email"], asked["facts"] = question.email, sorted((question.facts or {}).items())
    return keys.digest(encode((idempotency_key, asked)))


def restore(keys, round, key, bytes mark not None):
    """A recorded decision's. It is longer than a bare one, so that it wins over the claim of a call that waits."""
    cdef Use use = Use(keys, key, mark[4:CALLER_END])
    if mark or key.visitor_id != NO_VISITOR:
        round.run(USE, use.key, use.timestamp, mark or use.mark[:4] + bytes(9), MAX_MARKS, use.life_ms)
