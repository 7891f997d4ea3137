cimport cython

from ..base.address cimport Address
from ..base.buffer cimport Span
from ..events.result cimport Result


@cython.final
cdef class KnownBots:
    cdef list crawlers
    cdef object find_signer  # None while the host has no keys

    cdef bint is_crawler(self, const Address* address, Span user_agent, Result result) except -1
    cdef bint is_signed_agent(self, bytes target, dict headers, Result result) except -1
