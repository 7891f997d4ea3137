cimport cython
from libc.stdint cimport int64_t, uint32_t

from .buffer cimport Buffer
from .resolve cimport Resolution
from .site cimport EventKeys
from .token cimport VisitorId

cdef int put_event_id(
    Buffer out, const EventKeys* keys, const VisitorId* visitor, int64_t time_ms, uint32_t suffix
) except -1


@cython.final
cdef class Batcher:
    cdef Buffer rows
    cdef int count
    cdef list batches
    cdef Py_ssize_t queued_bytes
    cdef int64_t dropped
    cdef object on_full

    cdef int add(self, Resolution resolution, uint32_t suffix) except -1
    cdef int _cut(self) except -1
