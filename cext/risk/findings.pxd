cimport cython
from libc.stdint cimport uint16_t, uint64_t

from ..base.buffer cimport Buffer
from ..base.limits cimport MAX_FINDINGS
from ..events.result cimport Result


@cython.final
cdef class Scorer:
    cdef uint16_t[MAX_FINDINGS] points

    cdef int score(self, Result result) except -1


cdef uint64_t bit_of(str code) except 0
cdef int put_findings(Buffer out, Result result) except -1
