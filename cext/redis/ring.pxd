cimport cython
from libc.stdint cimport uint8_t, uint64_t

cdef struct Point:
    uint64_t position
    int node


@cython.final
cdef class Ring:
    cdef readonly tuple names
    cdef Point* points
    cdef int size

    cdef int find(self, const uint8_t* key, Py_ssize_t key_size) noexcept
