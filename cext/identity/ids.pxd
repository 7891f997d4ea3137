from libc.stdint cimport uint8_t, uint64_t

from ..base.visitor cimport VisitorId
from ..events.event_id cimport EventIds

cdef enum:
    UNBIASED_BYTES = 4 * 62  # a larger byte would favour the first few characters

cdef uint8_t character_of(uint8_t byte) noexcept
cdef VisitorId derived_visitor(EventIds ids, const VisitorId* former, uint64_t lineage) except *
cdef VisitorId journal_key(const char* prefix, uint64_t hashed) noexcept
