"""A list of addresses and AS numbers, compiled to sorted ranges.

Its bytes are three counts of four bytes, and then that many ranges of IPv6 addresses, IPv4 addresses and AS numbers.
A range is its first and last number, little-endian: 16 bytes each for IPv6, and otherwise 4.
"""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from ..base.address cimport is_ipv4, parse_address
from ..base.buffer cimport Cursor, cursor_over, remaining, span_of, take, take_int
from ..base.digest cimport load32, load64

cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"
    uint32_t swap32 "__builtin_bswap32"(uint32_t number) noexcept
    uint64_t swap64 "__builtin_bswap64"(uint64_t number) noexcept


def compile_ranges(ipv6, ipv4, asns):
    """Each is pairs of a first and a last number, in any order, which may overlap."""
    sections = [(merged(ipv6), 16), (merged(ipv4), 4), (merged(asns), 4)]
    counts = [(len(ends) // 2).to_bytes(4, "little") for ends, _ in sections]
    return b"".join(counts + [end.to_bytes(width, "little") for ends, width in sections for end in ends])


cdef list merged(pairs):
    cdef list ends = []
    for first, last in sorted(pairs):
        if ends and first <= ends[len(ends) - 1] + 1:
            ends.append(max(last, ends.pop()))
        else:
            ends += first, last
    return ends


@cython.final
cdef class Ranges:
    def __cinit__(self, bytes data not None):
        cdef Cursor cursor = cursor_over(span_of(data))
        self.data = data
        self.ipv6.size = 32 * take_int(&cursor, 4)
        self.ipv4.size = 8 * take_int(&cursor, 4)
        self.asns.size = 8 * take_int(&cursor, 4)
        self.ipv6.data = take(&cursor, self.ipv6.size)
        self.ipv4.data = take(&cursor, self.ipv4.size)
        self.asns.data = take(&cursor, self.asns.size)
        if cursor.overrun or remaining(&cursor):
            raise ValueError("its size does not fit its counts of ranges")

    def has(self, bytes address not None, uint32_t asn=0):
        """`holds` for Python."""
        cdef Address parsed
        return parse_address(span_of(address), &parsed) and self.holds(&parsed, asn)

    cdef bint holds(self, const Address* address, uint32_t asn) noexcept:
        """`asn` is 0 if it is unknown."""
        if asn and is_within(self.asns, asn, 4):
            return True
        if is_ipv4(address):
            return is_within(self.ipv4, swap32(load32(&address.octets[12])), 4)
        cdef uint128 high = swap64(load64(address.octets)), low = swap64(load64(&address.octets[8]))
        return is_within(self.ipv6, high << 64 | low, 16)


cdef inline bint is_within(Span ranges, uint128 wanted, int width) noexcept:
    """A binary search whose steps need no branch, since the processor could not predict one."""
    cdef const uint8_t* found = ranges.data
    cdef Py_ssize_t half, count = ranges.size // (2 * width)
    while count > 1:
        half = count // 2
        found += 2 * width * half if number_at(found + 2 * width * half, width) <= wanted else 0
        count -= half
    return count and number_at(found, width) <= wanted <= number_at(found + width, width)


cdef inline uint128 number_at(const uint8_t* at, int width) noexcept:
    cdef uint128 number
    if width == 4:
        return load32(at)
    memcpy(&number, at, 16)
    return number
