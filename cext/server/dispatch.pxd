cimport cython

from ..base.address cimport Address
from .head cimport Head
from .pipeline cimport Identification, Pipeline, Reply
from .proxies cimport TrustedProxies


@cython.final
cdef class Dispatcher:
    cdef Pipeline pipeline
    cdef TrustedProxies proxies
    cdef object pages
    cdef object refresh
    cdef dict known_targets
    cdef object on_untrusted_proxy

    cdef Identification dispatch(self, Head head, const Address* peer, Reply reply)
    cdef tuple _read_target(self, bytes target)
    cdef Address _client(self, Head head, const Address* peer) except *
