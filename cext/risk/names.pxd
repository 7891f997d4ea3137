cimport cython
from libc.stdint cimport uint64_t

cdef struct Named:
    uint64_t hashed
    int number  # -1 in a free slot


@cython.final
cdef class NameTable:
    cdef Named* slots
    cdef uint64_t mask

    cdef inline int get(self, uint64_t hashed) noexcept:
        """-1 for a name that it lacks."""
        cdef uint64_t place = hashed & self.mask
        while self.slots[place].number >= 0 and self.slots[place].hashed != hashed:
            place = place + 1 & self.mask
        return self.slots[place].number
