cimport cython
from libc.stdint cimport int64_t, uint32_t

from ..crypto.siphash cimport SipHash


@cython.final
cdef class Kept:
    cdef readonly str id
    cdef readonly list windows
    cdef readonly int64_t longest_ms
    cdef readonly bint is_sum, is_distinct
    cdef object by, of
    cdef tuple by_field, of_field
    cdef int when  # its place among the conditions, or -1
    cdef bint is_rationed
    cdef SipHash hash
    cdef readonly str name


@cython.final
cdef class Entry:
    cdef readonly Kept counter
    cdef readonly bytes key, member
    cdef readonly double amount
    cdef int place  # of its first reply

    cdef int count(self, round, int64_t now_ms, bint adds, bint may_make) except -1
    cdef bint show(self, list replies, dict inputs, bint may_make) except -1


@cython.final
cdef class Counters:
    cdef readonly frozenset names
    cdef readonly int64_t longest_ms
    cdef bint is_late, is_rationed, takes_cel, shows_address, shows_network, truncates_addresses
    cdef list counters
    cdef object keys, conditions
    cdef SipHash hash

    cdef int describe(self, dict inputs, str address, bint is_whole) except -1
    cpdef list entries_of(self, dict inputs, int64_t timestamp, uint32_t suffix, list failed)
    cdef bytes ration_key(self, str device, int64_t now_ms)
    cdef bytes _key_of(self, Kept counter, value)
    cdef int _fill(self, Entry entry, dict inputs, bytes decision) except -1
