"""Finds a client's address behind proxies. Each proxy appends its peer to a header, so only the end can be believed."""

cimport cython
from libc.stdint cimport uint8_t

from ..base.address cimport parse_address

import ipaddress

cdef extern from "<strings.h>":
    int strncasecmp(const char* first, const char* second, size_t size)

cdef bytes IPV4_PREFIX = bytes(10) + b"\xff\xff"


cdef Span take_last(Span* items, char separator) noexcept:
    """A separator between quotes is text: the client chooses the `host` that a proxy quotes beside its address."""
    cdef Py_ssize_t slashes, start = items.size
    cdef bint is_quoted = False
    while start > 0 and (is_quoted or items.data[start - 1] != separator):
        start -= 1
        if items.data[start] == c'"':
            slashes = 0
            while slashes < start and items.data[start - 1 - slashes] == c"\\":
                slashes += 1
            is_quoted ^= slashes % 2 == 0
    cdef Span last = Span(items.data + start, items.size - start)
    items.size = max(start - 1, 0)
    return last


cdef Span named_for(Span parameters) noexcept:
    """The value of `for` in one item of a `Forwarded` header (RFC 7239), without its quotes."""
    cdef Span pair
    while parameters.size:
        pair = take_last(&parameters, c";")
        while pair.size and pair.data[0] in b" \t":
            pair = Span(pair.data + 1, pair.size - 1)
        while pair.size and pair.data[pair.size - 1] in b' \t"':
            pair.size -= 1
        if pair.size > 4 and strncasecmp(<const char*>pair.data, "for=", 4) == 0:
            return Span(pair.data + 5, pair.size - 5) if pair.data[4] == c'"' else Span(pair.data + 4, pair.size - 4)
    return parameters


@cython.final
cdef class TrustedProxies:
    def __init__(self, cidrs, str header="X-Forwarded-For", int hops=0, str tls_header=""):
        """With `hops`, that many proxies are believed whatever their addresses, once the nearest is trusted."""
        self.header, self.hops, self.tls_header = header.lower().encode(), hops, tls_header.encode()
        self.is_standard = self.header == b"forwarded"
        self.networks = []  # each a first address and its mask, 32 bytes
        for network in map(ipaddress.ip_network, cidrs):
            first, mask = network.network_address.packed, network.netmask.packed
            if network.version == 4:
                first, mask = IPV4_PREFIX + first, b"\xff" * 12 + mask
            self.networks.append(first + mask)

    cdef bint holds(self, const Address* address) noexcept:
        cdef const uint8_t* network
        cdef int i
        for entry in self.networks:
            network = <bytes>entry
            for i in range(16):
                if address.octets[i] & network[16 + i] != network[i]:
                    break
            else:
                return True
        return False

    cdef void follow(self, Span forwarded, Address* client) noexcept:
        """From a trusted peer, walks back through the header to the first address that is not a proxy's."""
        cdef Span item
        cdef int passed = 0
        while forwarded.size and (passed < self.hops if self.hops else self.holds(client)):
            item = take_last(&forwarded, c",")
            if not parse_address(named_for(item) if self.is_standard else item, client):
                return
            passed += 1
