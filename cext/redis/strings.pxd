from .commands cimport Store, Waiter
from .keys cimport Key

cdef enum:
    MAX_STRINGS = 24

cdef int read_strings(Store store, const Key* keys, unsigned positions, Waiter waiter) except -1
cdef int spread_strings(object reply, unsigned positions, list values) except -1
