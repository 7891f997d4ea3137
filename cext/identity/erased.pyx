"""The visitors whose IDs must never come back, in a table that all of a host's workers map."""

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from ..base.digest cimport hash_bytes
from ..base.visitor cimport VISITOR_BYTES, VisitorId


@cython.final
cdef class ErasedVisitors:
    def __init__(self):
        self.hashes = None

    def load(self, const uint64_t[::1] hashes):
        """`hashes` holds the fast_hash of each erased ID, seeded with its site's, sorted."""
        self.hashes = hashes

    cdef bint holds(self, uint32_t site, const VisitorId* visitor) noexcept:
        if self.hashes is None:
            return False
        cdef uint64_t wanted = hash_bytes(site, visitor.text, VISITOR_BYTES)
        cdef Py_ssize_t middle, low = 0, high = self.hashes.shape[0]
        while low < high:
            middle = (low + high) // 2
            if self.hashes[middle] == wanted:
                return True
            if self.hashes[middle] < wanted:
                low = middle + 1
            else:
                high = middle
        return False
