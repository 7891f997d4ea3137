cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ..base.address cimport Address, is_ipv4
from ..base.buffer cimport Buffer, Cursor, Span
from ..base.digest cimport load32, load64

cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"
    uint32_t swap32 "__builtin_bswap32"(uint32_t number) noexcept
    uint64_t swap64 "__builtin_bswap64"(uint64_t number) noexcept
    void prefetch "__builtin_prefetch"(const void* address) noexcept

cdef enum:
    SHORT = 4  # bytes of a key: an IPv4 address or an AS number
    LONG = 16
    MAX_LEVELS = 8
    LINE_BYTES = 64  # of the processor's cache

cdef struct Steps:
    int width  # SHORT or LONG
    int depth
    const uint8_t* levels[MAX_LEVELS]  # the first has every key
    uint32_t[MAX_LEVELS] counts
    const uint8_t* values  # four bytes for each key, or NULL
    Span mapping  # that holds all this; a null span unless it is a file's

cdef struct Search:
    uint128 key
    const Steps* steps
    uint32_t found  # the number of the last step that starts at or before the key


@cython.final
cdef class StepsWriter:
    cdef Buffer keys, values
    cdef int width
    cdef uint32_t latest

    cdef int add(self, uint128 key, uint32_t value) except -1
    cdef bytes finish(self)


cdef Steps take_steps(Cursor* cursor, int width, bint has_values) noexcept
cdef void search_all(Search* searches, int count) noexcept


cdef inline Search search_for(const Address* address, const Steps* ipv4, const Steps* ipv6) noexcept:
    if is_ipv4(address):
        return Search(swap32(load32(&address.octets[12])), ipv4, 0)
    return Search(<uint128>swap64(load64(address.octets)) << 64 | swap64(load64(&address.octets[8])), ipv6, 0)
