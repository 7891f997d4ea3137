cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from ..events.event_id cimport EventIds
from ..redis.commands cimport Store
from ..risk.findings cimport Scorer
from .census cimport Census
from .erased cimport ErasedVisitors
from .score cimport Model


@cython.final
cdef class Site:
    cdef uint32_t id
    cdef bytes public_key
    cdef uint64_t seed
    cdef EventIds event_ids
    cdef double threshold
    cdef int64_t idle_ms
    cdef bint hide_result
    cdef bint truncate_addresses
    cdef bint keep_urls
    cdef bint show_risk
    cdef bint deep_probes
    cdef Scorer scorer
    cdef int event_lifetime_s
    cdef object sealer  # the server's Sealer; None if the site has no seal key
    cdef bytes cookie_prefix  # None if the site sets no cookie
    cdef bytes cookie_attributes
    cdef Store store
    cdef Model model
    cdef ErasedVisitors erased
    cdef Census census
    cdef bint is_grown  # it has met enough visitors for bucket counts to stand alone

    cdef frozenset origins
    cdef tuple wildcards
    cdef bint is_local  # besides `origins`, it accepts only loopback and the pages of the host that was asked

    cdef bint allows(self, bytes origin, bytes host) except -1
