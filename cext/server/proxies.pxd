cimport cython

from ..base.address cimport Address
from ..base.buffer cimport Span


@cython.final
cdef class TrustedProxies:
    cdef list networks
    cdef bytes header  # its name, in lower case
    cdef bint is_standard  # it is `Forwarded`, whose items are parameters and not bare addresses
    cdef int hops
    cdef bytes tls_header

    cdef bint holds(self, const Address* address) noexcept
    cdef void follow(self, Span forwarded, Address* client) noexcept
