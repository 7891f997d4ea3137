cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class Use:
    cdef object keys
    cdef bytes key, mark
    cdef int64_t timestamp, life_ms
    cdef bint is_repeatable

    cdef int claim(self, round) except -1
    cdef bint is_repeat_of(self, bytes mark) except -1
    cdef int keep(self, round, bytes mark) except -1
    cdef int give_up(self) except -1
