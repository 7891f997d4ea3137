cimport cython
from libc.stdint cimport int64_t

from .address cimport Address
from .buffer cimport Span
from .decrypt cimport Envelope
from .event cimport Batcher
from .guards cimport RateLimiter, RecentRequests
from .histogram cimport STAGE_COUNT, Meters
from .outbox cimport Outbox, Sender
from .resolve cimport Resolution
from .site cimport Site
from .token cimport Keyring


@cython.final
cdef class Pipeline:
    cdef public dict sites  # by public key
    cdef public Keyring keyring
    cdef public int64_t lease_until_ns
    cdef readonly int in_flight
    cdef Outbox outbox
    cdef Meters meters
    cdef Batcher batcher
    cdef RateLimiter limiter
    cdef RecentRequests recent

    cdef bytes refuse(self, object error, bytes origin)


# A response's place in its connection's queue.
@cython.final
cdef class Reply:
    cdef bytes data  # None until it is ready
    cdef bint is_last
    cdef Sender connection


@cython.final
cdef class Identification(Resolution):
    cdef bytes origin
    cdef bytes cookies
    cdef bint wants_timing

    cdef Pipeline pipeline
    cdef Reply reply
    cdef Envelope envelope
    cdef bint is_admitted
    cdef bint is_in_flight
    cdef int64_t[<int>STAGE_COUNT] stage_ns
    cdef int64_t lap_ns

    cdef int feed(self, Span chunk) except -1
    cdef int end(self) except -1

    cdef inline void _lap(self, int stage) noexcept
    cdef int _unlock(self) except -1
    cdef bint _open_cookie(self) except -1
    cdef int _read_record(self) except -1
    cdef Span _issue_token(self) except *
    cdef int _answer(self, bytes response) except -1


cdef Identification identification_for(Pipeline pipeline, Site site, const Address* client, Reply reply)
