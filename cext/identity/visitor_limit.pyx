"""Bounds how many of one visitor's token visits use Redis at once, in this worker.

Each reads the receipts of all that it overlaps, so unchecked their cost would grow with the square of their number.
Requests that are still arriving have permits of their own, so that a slow sender cannot hold up whole ones.
"""

from ..base.digest cimport hash_bytes
from ..base.limits cimport MAX_VISITOR_IN_FLIGHT

from collections import deque

cdef enum:
    SLOTS = 4096  # visitors that share one share its permits

cdef uint16_t[2 * SLOTS] taken  # by requests that were still arriving, then by whole ones
cdef dict waiting = {}  # by place in `taken`; MAX_IN_FLIGHT bounds them all


cdef inline int slot_of(const Key* key) noexcept:
    return hash_bytes(0, key.text, key.size) % SLOTS


cdef inline uint16_t* take(int place) noexcept:
    if taken[place] >= MAX_VISITOR_IN_FLIGHT:
        return NULL
    taken[place] += 1
    return &taken[place]


cdef uint16_t* take_early_permit(const Key* key) noexcept:
    """NULL if there is none."""
    return take(slot_of(key))


cdef uint16_t* take_permit(const Key* key, Waiter waiter) except? NULL:
    """NULL if there is none. Once there is, `waiter` gets a reply tagged PERMIT_IS_FREE, and may ask again."""
    cdef int place = SLOTS + slot_of(key)
    cdef uint16_t* permit = take(place)
    if permit == NULL:
        waiting.setdefault(place, deque()).append(waiter)
    return permit


cdef int release_permit(uint16_t* permit) except -1:
    cdef int place = permit - &taken[0]
    permit[0] -= 1
    while waiting and place in waiting and permit[0] < MAX_VISITOR_IN_FLIGHT:
        waiter = waiting[place].popleft()
        if not waiting[place]:
            del waiting[place]
        (<Waiter>waiter).on_reply(PERMIT_IS_FREE, None)
    return 0
