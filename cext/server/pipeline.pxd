cimport cython
from libc.stdint cimport int64_t

from ..base.address cimport Address
from ..base.buffer cimport Span
from ..base.meters cimport STAGE_COUNT, Meters
from ..base.outbox cimport Outbox, Sender
from ..crypto.envelope cimport Envelope
from ..crypto.token cimport Keyring
from ..events.batcher cimport Batcher
from ..events.result cimport Result
from ..identity.audit cimport Audit
from ..identity.caller cimport Caller
from ..identity.resolution cimport Resolution
from ..identity.site cimport Site
from ..identity.tallies cimport Tallies
from ..identity.verdicts cimport Verdicts
from ..risk.addresses cimport AddressData
from ..risk.bots cimport KnownBots
from ..risk.headers cimport Headers
from ..signals.normalize cimport Normalizer
from .guards cimport RateLimiter, RecentRequests
from .shedder cimport Shedder


@cython.final
cdef class Pipeline:
    cdef public dict sites  # by public key
    cdef public Keyring keyring
    cdef public AddressData addresses
    cdef public KnownBots bots
    cdef public int64_t lease_until_ns
    cdef readonly int in_flight
    cdef list spare  # Identifications that have ended, for later requests
    cdef Outbox outbox
    cdef Shedder shedder
    cdef Meters meters
    cdef Batcher batcher
    cdef Verdicts verdicts
    cdef RateLimiter limiter
    cdef RecentRequests recent
    cdef Tallies tallies
    cdef int64_t audit_every  # 0 while audits are off
    cdef int64_t until_audit  # token visits
    cdef int64_t next_audit_ns

    cdef bint is_audit_due(self, int64_t now_ns) noexcept
    cdef bytes refuse(self, object error, bytes origin)


# A response's place in its connection's queue.
@cython.final
cdef class Reply:
    cdef bytes data  # None until it is ready
    cdef bint is_last
    cdef Sender connection
    cdef Reply next


# One request. It is used again once it has its result, so `identification_for` and `_start_stages` reset it.
@cython.final
cdef class Identification(Caller):
    cdef bytes origin
    cdef bytes cookies
    cdef Headers sender  # the connection's, so valid until `end`
    cdef bytes target
    cdef dict signed_headers  # None unless the request has a signature
    cdef bint wants_timing

    cdef Pipeline pipeline
    cdef Reply reply
    cdef Site site
    cdef Address address

    # The stages, and the record that they fill
    cdef Envelope envelope
    cdef Normalizer normalizer
    cdef Resolution resolution
    cdef Result result
    cdef Audit audit  # None for all but a sample of token visits

    cdef bint is_over
    cdef bint is_within_rate
    cdef bint is_in_flight
    cdef int64_t[<int>STAGE_COUNT] stage_ns
    cdef int64_t lap_ns

    cdef int feed(self, Span chunk) except -1
    cdef int end(self) except -1

    cdef int abandon(self) except -1
    cdef inline void _lap(self, int stage) noexcept
    cdef bint _is_admitted(self) except -1
    cdef int _start_stages(self) except -1
    cdef int _shed(self) except -1
    cdef int _unlock(self) except -1
    cdef bint _open_cookie(self) except -1
    cdef int _read_records(self, int first) except -1
    cdef int _report_request(self) except -1
    cdef int _judge_request(self) except -1
    cdef bint _is_good_bot(self) except -1
    cdef Span _issue_token(self) except *
    cdef int _answer(self, bytes response) except -1
    cdef int _retire(self) except -1


cdef Identification identification_for(Pipeline pipeline, Site site, const Address* client, Reply reply)
