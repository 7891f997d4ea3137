from libc.stdint cimport uint16_t

from ..redis.commands cimport Waiter
from ..redis.keys cimport Key

cdef enum:
    TURN_IS_FREE = -2

cdef uint16_t* take_early_turn(const Key* key) noexcept
cdef uint16_t* take_turn(const Key* key, Waiter waiter) except? NULL
cdef int end_turn(uint16_t* turn) except -1
