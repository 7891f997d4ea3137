cimport cython
from libc.stdint cimport uint64_t

from .buffer cimport Buffer, Cursor, Span
from .signals cimport Signals


@cython.final
cdef class Normalizer:
    cdef Signals signals
    cdef uint64_t seed
    cdef Buffer texts
    cdef int records
    cdef bint ignores_context

    cdef int read_record(self, Span record) except -1
    cdef void finish(self) noexcept
    cdef Span text(self, int field) noexcept

    cdef int _read_signal(self, Cursor* json, int signal) except -1
    cdef int _read_number(self, Cursor* json, int signal) except -1
    cdef int _read_list(self, Cursor* json, int signal) except -1
    cdef int _read_context(self, Cursor* json, int field) except -1
    cdef int _keep(self, int field, Span text, Py_ssize_t limit) except -1


cdef Normalizer normalizer_for(uint64_t seed)
