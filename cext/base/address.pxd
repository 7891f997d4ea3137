from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp

from .buffer cimport Buffer, Span

# IPv6, or IPv4 mapped into it.
cdef struct Address:
    uint8_t[16] octets

cdef bint parse_address(Span text, Address* address) noexcept
cdef uint64_t hash_subscriber(uint64_t seed, const Address* address) noexcept
cdef uint64_t hash_range(uint64_t seed, const Address* address) noexcept
cdef Address range_of(const Address* address) noexcept
cdef int put_address(Buffer out, const Address* address) except -1
cpdef str spelt_range(bytes octets, int bits, int prefix)


cdef inline bint is_ipv4(const Address* address) noexcept:
    return memcmp(address.octets, b"\0\0\0\0\0\0\0\0\0\0\xff\xff", 12) == 0
