"""A fixed table from the hashes of names to numbers, which a look-up reads without a Python object."""

cimport cython
from libc.stdlib cimport free, malloc
from libc.string cimport memset


@cython.final
cdef class NameTable:
    def __cinit__(self, dict numbers not None):
        cdef uint64_t hashed, place, size = 1 << (4 * len(numbers)).bit_length()
        self.slots, self.mask = <Named*>malloc(size * sizeof(Named)), size - 1
        if self.slots == NULL:
            raise MemoryError
        memset(self.slots, 0xFF, size * sizeof(Named))
        for hashed, number in numbers.items():
            place = hashed & self.mask
            while self.slots[place].number >= 0:
                place = place + 1 & self.mask
            self.slots[place] = Named(hashed, number)

    def __dealloc__(self):
        free(self.slots)
