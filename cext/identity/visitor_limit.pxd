from libc.stdint cimport uint16_t

from ..redis.commands cimport Waiter
from ..redis.keys cimport Key

cdef enum:
    PERMIT_IS_FREE = -2

cdef uint16_t* take_early_permit(const Key* key) noexcept
cdef uint16_t* take_permit(const Key* key, Waiter waiter) except? NULL
cdef int release_permit(uint16_t* permit) except -1
