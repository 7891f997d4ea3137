"""A list of addresses and AS numbers, as steps: of IPv6, of IPv4 and of AS numbers. Each odd step is listed."""

cimport cython

from ..base.address cimport parse_address
from ..base.buffer cimport Cursor, cursor_over, remaining, span_of
from .steps cimport LONG, SHORT, StepsWriter, search_all, search_for, take_steps, uint128


def compile_ranges(ipv6, ipv4, asns):
    """Each is pairs of a first and a last number, in any order, which may overlap."""
    return as_steps(ipv6, LONG) + as_steps(ipv4, SHORT) + as_steps(asns, SHORT)


cdef bytes as_steps(pairs, int width):
    cdef StepsWriter writer = StepsWriter(width, False)
    cdef list starts = []
    for first, last in sorted(pairs):
        if starts and first <= starts[len(starts) - 1]:
            starts.append(max(last + 1, starts.pop()))
        else:
            starts += first, last + 1
    for number, start in enumerate(starts, 1):
        if start.bit_length() <= 8 * width:  # a range may last to the very end
            writer.add(<uint128>start, number % 2)
    return writer.finish()


@cython.final
cdef class Ranges:
    def __cinit__(self, bytes data not None):
        cdef Cursor cursor = cursor_over(span_of(data))
        self.data = data
        self.ipv6 = take_steps(&cursor, LONG, False)
        self.ipv4 = take_steps(&cursor, SHORT, False)
        self.asns = take_steps(&cursor, SHORT, False)
        if cursor.overrun or remaining(&cursor):
            raise ValueError("its size does not fit its counts of ranges")

    def has(self, bytes address not None, uint32_t asn=0):
        """`holds` for Python."""
        cdef Address parsed
        return parse_address(span_of(address), &parsed) and self.holds(&parsed, asn)

    cdef bint holds(self, const Address* address, uint32_t asn) noexcept:
        cdef Search search = search_for(address, &self.ipv4, &self.ipv6)
        search_all(&search, 1)
        return self.is_hit(&search, asn)

    cdef bint covers(self, const Search* search, uint32_t asn) noexcept:
        """Whether it could have listed the address: it has some of that family, or can go by the AS number."""
        return search.steps.counts[0] > 1 or asn and self.asns.counts[0] > 1

    cdef bint is_hit(self, const Search* search, uint32_t asn) noexcept:
        """After the search for an address. `asn` is its network's, or 0 if that is unknown."""
        cdef Search by_number = Search(asn, &self.asns, 0)
        if asn and self.asns.counts[0] > 1:
            search_all(&by_number, 1)
        return (search.found | by_number.found) & 1
