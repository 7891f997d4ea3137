cimport cython
from libc.stdint cimport uint64_t

from ..base.buffer cimport Cursor, Span
from ..events.result cimport Result
from .fields cimport Probes, Signals


@cython.final
cdef class Normalizer:
    cdef Signals signals
    cdef Probes probes
    cdef uint64_t seed
    cdef Result result
    cdef int records
    cdef bint ignores_context

    cdef void restart(self, uint64_t seed, Result result) noexcept
    cdef int read_record(self, Span record) except -1
    cdef int finish(self) except -1
    cdef Span text(self, int field) noexcept

    cdef int _read_signal(self, Cursor* json, int signal) except -1
    cdef int _read_number(self, Cursor* json, int signal) except -1
    cdef int _read_list(self, Cursor* json, int signal) except -1
    cdef int _read_context(self, Cursor* json, int field) except -1
    cdef int _read_probe(self, Cursor* json, int probe) except -1
    cdef int _report_disguise(self) except -1
    cdef int _report_probes(self) except -1
    cdef int _keep(self, int field, Span text, Py_ssize_t limit) except -1


cdef Normalizer normalizer_for(uint64_t seed, Result result)
