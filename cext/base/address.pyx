"""Client addresses: reading, grouping and writing them."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from .buffer cimport Buffer, Span, put_decimal, put_int, put_text
from .digest cimport hash_bytes

from ipaddress import IPv6Address

cdef extern from "<arpa/inet.h>":
    enum:
        AF_INET, AF_INET6, INET6_ADDRSTRLEN
    int inet_pton(int family, const char* text, void* address)
    const char* inet_ntop(int family, const void* address, char* text, unsigned size)

cdef const char* IPV4_PREFIX = b"\0\0\0\0\0\0\0\0\0\0\xff\xff"
cdef Buffer spelling = Buffer()


cdef Span before(Span text, char mark) noexcept:
    cdef const uint8_t* found = <const uint8_t*>memchr(text.data, mark, text.size)
    return text if found == NULL else Span(text.data, found - text.data)


cdef bint parse_as(int family, Span text, void* target) noexcept:
    cdef char[INET6_ADDRSTRLEN] terminated
    if text.size >= INET6_ADDRSTRLEN:
        return False
    memcpy(terminated, text.data, text.size)
    terminated[text.size] = 0
    return inet_pton(family, terminated, target) == 1


cdef bint parse_address(Span text, Address* address) noexcept:
    """Also reads the forms that proxies write: with spaces, a port, brackets or a zone."""
    cdef Address parsed
    while text.size and text.data[0] in b" \t[":
        text = Span(text.data + 1, text.size - 1)
    while text.size and text.data[text.size - 1] in b" \t":
        text.size -= 1
    if parse_as(AF_INET, before(text, c":"), &parsed.octets[12]):
        memcpy(parsed.octets, IPV4_PREFIX, 12)
    elif not parse_as(AF_INET6, before(before(text, c"]"), c"%"), parsed.octets):
        return False
    address[0] = parsed
    return True


cdef uint64_t hash_subscriber(uint64_t seed, const Address* address) noexcept:
    """One IPv4 address or one IPv6 /64, within which a device picks new addresses at will."""
    return hash_bytes(seed, address.octets, 16 if is_ipv4(address) else 8)


cdef Address range_of(const Address* address) noexcept:
    """The /24 or /48, within which a provider tends to move a subscriber."""
    cdef Address first = address[0]
    cdef int kept = 15 if is_ipv4(address) else 6
    memset(&first.octets[kept], 0, 16 - kept)
    return first


cdef uint64_t hash_range(uint64_t seed, const Address* address) noexcept:
    cdef Address first = range_of(address)
    return hash_bytes(seed, first.octets, 16)


cdef int put_address(Buffer out, const Address* address) except -1:
    cdef char[INET6_ADDRSTRLEN] text
    cdef int i
    if not is_ipv4(address):
        return put_text(out, inet_ntop(AF_INET6, address.octets, text, INET6_ADDRSTRLEN))
    for i in range(12, 16):
        put_decimal(out, address.octets[i])
        if i < 15:
            put_int(out, c".", 1)
    return 0


cpdef str spelt_range(bytes octets, int bits, int prefix):
    """The range that holds the address in the last 32 or 128 `bits`, as list entries store it."""
    cdef Address first
    cdef int i, kept
    if len(octets) != sizeof(Address):
        raise ValueError("an address has 16 bytes")
    for i in range(16):
        kept = 128 - bits + prefix - 8 * i
        first.octets[i] = octets[i] & 0xFF00 >> min(max(kept, 0), 8)
    spelling.size = 0
    if bits == 32:
        memcpy(first.octets, IPV4_PREFIX, 12)
        put_address(spelling, &first)
    else:  # inet_ntop would write the end of some as IPv4
        put_text(spelling, str(IPv6Address(first.octets[:16])).encode())
    if prefix != bits:
        put_int(spelling, c"/", 1)
        put_decimal(spelling, prefix)
    return spelling.data[:spelling.size].decode()
