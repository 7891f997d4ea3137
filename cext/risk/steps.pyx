"""Sorted keys, each the start of a step that lasts until the next one, laid out for few misses of the cache.

Above the keys is a level with every sixteenth of them, and so on up to a single block of sixteen. The bytes are a line
with the count of keys, the levels from the lowest, and then any values. Each is padded to whole blocks.
"""

cimport cython
from libc.string cimport memcpy

from ..base.buffer cimport put, put_int, take, take_int
from ..base.mapped cimport guard

cdef enum:
    BLOCK = 16  # keys


@cython.final
cdef class StepsWriter:
    def __cinit__(self, int width, bint has_values):
        """The first step starts at 0, with the value 0. With no values, only a step's number tells it apart."""
        self.keys, self.values, self.width = Buffer(), Buffer() if has_values else None, width
        self.latest = 1
        self.add(0, 0)

    cdef int add(self, uint128 key, uint32_t value) except -1:
        """Keys may not fall. A step with the value of the one before continues that one."""
        if value != self.latest:
            self.latest = value
            put(self.keys, &key, self.width)
            if self.values is not None:
                put_int(self.values, value, 4)
        return 0

    cdef bytes finish(self):
        cdef Py_ssize_t block_bytes = BLOCK * self.width
        cdef bytes level = self.keys.drain()
        parts = [(len(level) // self.width).to_bytes(LINE_BYTES, "little"), level, padding(level, block_bytes)]
        while len(level) > block_bytes:
            level = b"".join([level[at:at + self.width] for at in range(0, len(level), block_bytes)])
            parts += level, padding(level, block_bytes)
        if self.values is not None:
            level = self.values.drain()
            parts += level, padding(level, BLOCK * 4)
        return b"".join(parts)


cdef bytes padding(bytes data, Py_ssize_t block_bytes):
    return b"\xff" * ((block_bytes - len(data) % block_bytes) % block_bytes)


cdef Steps take_steps(Cursor* cursor, int width, bint has_values) noexcept:
    """Of no use if the cursor has overrun."""
    cdef Steps steps
    cdef Py_ssize_t count = max(<Py_ssize_t>take_int(cursor, 4), 1)
    take(cursor, LINE_BYTES - 4)
    steps.width, steps.depth, steps.mapping = width, 0, Span(NULL, 0)
    while count > 1 or not steps.depth:
        steps.counts[steps.depth] = count
        count = (count + BLOCK - 1) // BLOCK
        steps.levels[steps.depth] = take(cursor, count * BLOCK * width)
        steps.depth += 1
    steps.values = take(cursor, (<Py_ssize_t>steps.counts[0] + BLOCK - 1) // BLOCK * BLOCK * 4) if has_values else NULL
    return steps


cdef void search_all(Search* searches, int count) noexcept:
    """Level by level, so that the searches wait for memory together."""
    cdef Search* search
    cdef int i, level, depth = 0
    for i in range(count):
        depth = max(depth, searches[i].steps.depth)
    for level in range(depth - 1, -1, -1):
        for i in range(count):
            search = &searches[i]
            if level >= search.steps.depth:
                continue
            guard(search.steps.mapping.data, search.steps.mapping.size)
            if search.steps.width == SHORT:
                descend(search, level, SHORT)
            else:
                descend(search, level, LONG)
    guard(NULL, 0)


cdef inline void descend(Search* search, int level, int width) noexcept:
    """A binary search in one block, with no branch, since the processor could not predict one."""
    cdef const Steps* steps = search.steps
    cdef const uint8_t* keys = steps.levels[level]
    cdef Py_ssize_t line, found = <Py_ssize_t>search.found * BLOCK
    found += 8 * is_reached(keys + (found + 8) * width, search.key, width)
    found += 4 * is_reached(keys + (found + 4) * width, search.key, width)
    found += 2 * is_reached(keys + (found + 2) * width, search.key, width)
    found += is_reached(keys + (found + 1) * width, search.key, width)
    search.found = found = min(found, <Py_ssize_t>steps.counts[level] - 1)  # the highest key reaches the padding too
    if level == 0:
        return
    keys = steps.levels[level - 1] + found * BLOCK * width
    for line in range(BLOCK * width // LINE_BYTES):
        prefetch(keys + line * LINE_BYTES)
    prefetch(keys + BLOCK * width - 1)
    if level == 1 and steps.values != NULL:
        prefetch(steps.values + found * BLOCK * 4)


cdef inline Py_ssize_t is_reached(const uint8_t* at, uint128 key, int width) noexcept:
    cdef uint128 start
    if width == SHORT:
        return load32(at) <= <uint32_t>key
    memcpy(&start, at, LONG)
    return start <= key
