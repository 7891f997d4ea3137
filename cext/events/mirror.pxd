cimport cython
from libc.stdint cimport uint8_t, uint64_t

# Positions count every byte that was ever added.
cdef struct Marks:
    uint64_t spooled
    uint64_t end


@cython.final
cdef class Mirror:
    cdef uint8_t[::1] memory
    cdef Marks* marks
    cdef uint8_t* circular

    cdef void add(self, const uint8_t* row, Py_ssize_t size) noexcept
    cdef void mark_spooled(self, uint64_t position) noexcept
