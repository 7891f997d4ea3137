cimport cython
from libc.stdint cimport int64_t, uint64_t

from ..base.buffer cimport Buffer
from .mirror cimport Mirror
from .result cimport Result


@cython.final
cdef class Batcher:
    cdef Buffer rows
    cdef int count
    cdef list batches
    cdef Py_ssize_t queued_bytes
    cdef int64_t dropped
    cdef object on_full
    cdef Mirror mirror
    cdef uint64_t taken_until  # a position in the mirror

    cdef int add(self, Result result) except -1
    cdef int _cut(self) except -1
