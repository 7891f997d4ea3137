"""What all the decisions of one decider share. request.pyx takes one of them through Redis."""

cimport cython
from libc.stdint cimport int64_t

from ..base.outbox cimport Outbox, Sender
from ..base.system cimport DAY_MS, monotonic_ns, wall_ms
from .facts cimport Facts
from .http cimport Request
from .record cimport row_of
from .request cimport Decision, of_unknown_event

import logging
import random
import re
from collections import Counter
from urllib.parse import unquote

import msgspec

from tracio.base.logs import Throttle
from tracio.events.query.scope import ids_of
from tracio.events.query.stored import NO_VISITOR, Key

from ..base.errors import unavailable
from .questions import read_question

log = logging.getLogger(__name__)

MAX_RECORDED_REFUSALS = 1_000  # of one site in a minute: of IDs that are forged, replayed, used or expired

cdef enum:
    MAX_CALLERS = 1024  # that are remembered; it then starts afresh

# Whatever a browser gives as its event ID must be blocked. It must not miss the route.
cdef object ROUTE = re.compile(rb"(?:https?://[^/]*)?/v4/(?:events/([^?]*)/decision|decisions)(?:\?(.*))?", re.DOTALL)
cdef object encode = msgspec.json.Encoder().encode


@cython.final
cdef class DecisionService(Sender):
    """The handler of a Listener. It writes the rows of a turn of the event loop at once, before their answers."""

    cdef object process, keys, sources, erased, rows, meters, relay, log_throttle
    cdef Outbox outbox
    cdef object control
    cdef dict callers  # by their Authorization header: the site, the key's expiry, and the Record
    cdef int64_t minute
    cdef object refusals

    def __init__(self, process, keys, sources, erased, rows, meters, relay):
        self.process, self.keys, self.sources, self.erased = process, keys, sources, erased
        self.rows, self.meters, self.relay, self.outbox = rows, meters, relay, keys.outbox
        self.callers, self.log_throttle = {}, Throttle()

    def begin_turn(self):
        """What was changed before these requests were sent counts for them."""
        if (control := self.process.refresh()) is not self.control or len(self.callers) >= MAX_CALLERS:
            self.control, self.callers = control, {}

    async def handle(self, connection, Request request):
        cdef Decision decided
        cdef int64_t began_ns = monotonic_ns()
        try:
            if request.method != b"POST" or (route := ROUTE.fullmatch(request.target)) is None:
                return await self.process.pass_on(connection, request)
            in_path, query = route.groups()
            control = self.control
            site, record = self._admit(request.authorization or b"")
            question, idempotency_key = read_question(request.body, text_of(in_path), query, request.idempotency_key)
            try:
                if self.rows.is_full:
                    raise unavailable("this host cannot record decisions, as its disk is full")
                if (key := self._key_of(site, question.event_id)) is None:
                    decided = of_unknown_event(own_key(), question)
                else:
                    keys = self.keys.ready(site.id, control) or await self.keys.of(site.id, control)
                    decided = Decision(Facts(keys, self.sources, record, key, question))
                    await decided.decide(idempotency_key)
            except Exception as error:
                self.meters.cells.unanswered += getattr(error, "status", 0) != 400
                raise
            return encode(decided.answer) if decided.is_repeat else self._finish(site, decided, began_ns)
        except Exception as error:
            return self.process.refusal_for(error)

    cdef int flush(self) except -1:
        self.rows.flush()
        return 0

    cdef tuple _admit(self, bytes authorization):
        caller = self.callers.get(authorization)
        if caller is None or caller[1] is not None and wall_ms() >= caller[1]:
            caller = self.callers[authorization] = self.process.admit(self.control, authorization)
        return caller[0], caller[2]

    cdef object _key_of(self, site, str event_id):
        """None for an event that the site does not have."""
        if not event_id:
            return own_key()
        if (parsed := ids_of(site.hash_key).parse(event_id)) is None or parsed[0] == NO_VISITOR:
            return None
        if <int64_t>parsed[1] < wall_ms() - <int64_t>site.retention_days * DAY_MS:
            return None
        return None if self.erased.has(site.id, parsed[0]) else tuple.__new__(Key, parsed)

    cdef bytes _finish(self, site, Decision decided, int64_t began_ns):
        answer = decided.answer
        if decided.is_judged or self._may_record_refusal(site.id):
            if not self.rows.open():
                answer.degraded = True
            self.rows.hold(row_of(site, decided))
            self.outbox.enqueue(self, True)
        self.meters.count(answer, (monotonic_ns() - began_ns) / 1e9, site.id)
        if answer.failed and self.log_throttle.is_due():
            facts = {"site": site.id, "rule": answer.failed[0].code, "reason": answer.failed[0].message}
            log.warning("a rule failed, and so did not match", extra=facts)
        cdef bytes body = encode(answer)
        if site.webhooks and decided.facts is not None:
            self.relay.hear(site, decided.key.visitor_id, body)
        return body

    cdef bint _may_record_refusal(self, site_id) except -1:
        if wall_ms() // 60000 != self.minute:
            self.minute, self.refusals = wall_ms() // 60000, Counter()
        self.refusals[site_id] += 1
        is_dropped = self.refusals[site_id] > MAX_RECORDED_REFUSALS
        self.meters.cells.dropped += is_dropped
        return not is_dropped


cdef str text_of(bytes in_path):
    if in_path is None:
        return None
    return unquote(in_path.decode("latin-1")) if b"%" in in_path else in_path.decode("latin-1")


cdef object own_key():
    return Key(NO_VISITOR, wall_ms(), random.getrandbits(32))
