cimport cython
from libc.stdint cimport uint8_t, uint32_t

from ..base.address cimport Address
from .maxminddb cimport MMDB_entry_s, MMDB_s
from .records cimport Record

cdef struct Cached:
    uint32_t offset  # of the record in the file, plus one; 0 in a free slot
    uint32_t start  # of its decoded form in the arena


@cython.final
cdef class Mmdb:
    cdef MMDB_s file
    cdef bint is_open
    cdef Cached* cache
    cdef uint8_t* arena
    cdef uint32_t used

    cdef const Record* find(self, const Address* address) noexcept
    cdef const Record* _decoded(self, MMDB_entry_s* entry) noexcept
    cdef Record* _room(self) noexcept
