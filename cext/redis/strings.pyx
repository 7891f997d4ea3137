"""Reads several strings with as few commands as their nodes, or a cluster's slots, allow."""

from ..base.bits cimport lowest_bit, popcount
from .replies cimport is_error

cdef object UNEXPECTED = TypeError("Redis's reply is not a value for each key")


cdef int read_strings(Store store, const Key* keys, unsigned positions, Waiter waiter) except -1:
    """`positions` has a bit for each key to read. Returns how many replies come, each tagged with its keys' bits."""
    cdef int[MAX_STRINGS] groups
    cdef unsigned together
    cdef int i, first, commands = 0
    for i in range(MAX_STRINGS):
        groups[i] = store.group_of(&keys[i]) if positions >> i & 1 else -1
    while positions:
        first, together = lowest_bit(positions), 0
        for i in range(first, MAX_STRINGS):
            together |= (groups[i] == groups[first]) << i
        store.begin("MGET", &keys[first], popcount(together) - 1)
        for i in range(first + 1, MAX_STRINGS):
            if together >> i & 1:
                store.argument(keys[i].text, keys[i].size)
        store.read(waiter, together)
        positions &= ~together
        commands += 1
    return commands


cdef int spread_strings(object reply, unsigned positions, list values) except -1:
    """Puts each key's value at its position: bytes, None, or the error of its node."""
    if not is_error(reply) and (type(reply) is not list or len(<list>reply) != popcount(positions)):
        reply = UNEXPECTED
    cdef int i
    for i in range(popcount(positions)):
        values[lowest_bit(positions)] = (<list>reply)[i] if type(reply) is list else reply
        positions &= positions - 1
    return 0
