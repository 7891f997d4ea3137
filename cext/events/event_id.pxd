cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from ..base.address cimport Address
from ..base.buffer cimport Buffer
from ..base.visitor cimport VisitorId
from ..crypto.aead cimport CipherKey
from ..crypto.siphash cimport SipHash


@cython.final
cdef class EventIds:
    cdef SipHash sign
    cdef SipHash stream
    cdef CipherKey account_key  # encrypts the linked ID that a browser sent, while Redis holds it

    cdef int put(self, Buffer out, const VisitorId* visitor, int64_t time_ms, uint32_t suffix) except -1
    cdef int veil(self, Address* address, int64_t time_ms, uint32_t suffix) except -1
    cdef int _mask(self, uint64_t signature, int64_t time_ms, uint8_t* sealed) except -1
