"""A worker's rows that have not reached the spool, mirrored in a circular buffer that the admin process maps too.

The worker never waits. A reader finds out afterwards whether what it copied was overwritten meanwhile.
"""

cimport cython
from libc.string cimport memcpy

from ..base.buffer cimport Buffer, put
from ..base.limits cimport MAX_BODY_BYTES

cdef extern from *:
    enum:
        ACQUIRE "__ATOMIC_ACQUIRE"
        RELEASE "__ATOMIC_RELEASE"
    uint64_t load "__atomic_load_n"(uint64_t* cell, int order) nogil
    void store "__atomic_store_n"(uint64_t* cell, uint64_t value, int order) nogil
    void fence "__atomic_thread_fence"(int order) nogil

cdef enum:
    CAPACITY = 4 << 20  # about eight full batches
    MAX_ROW_BYTES = 2 * MAX_BODY_BYTES  # so much beyond the end may be half written

MIRROR_BYTES = sizeof(Marks) + CAPACITY


@cython.final
cdef class Mirror:
    """One process adds, and any may read."""

    def __init__(self, uint8_t[::1] memory not None):
        if len(memory) != MIRROR_BYTES:
            raise ValueError(f"a mirror takes {MIRROR_BYTES} bytes")
        self.memory = memory
        self.marks = <Marks*>&memory[0]
        self.circular = &memory[sizeof(Marks)]

    cdef void add(self, const uint8_t* row, Py_ssize_t size) noexcept:
        cdef Py_ssize_t at = self.marks.end % CAPACITY, before_wrap = min(size, CAPACITY - at)
        fence(RELEASE)
        memcpy(self.circular + at, row, before_wrap)
        memcpy(self.circular, row + before_wrap, size - before_wrap)
        store(&self.marks.end, self.marks.end + size, RELEASE)

    cdef void mark_spooled(self, uint64_t position) noexcept:
        store(&self.marks.spooled, position, RELEASE)

    @property
    def spooled(self):
        """The position up to which rows have reached the spool, or never will."""
        return load(&self.marks.spooled, ACQUIRE)

    @property
    def is_empty(self):
        return load(&self.marks.end, ACQUIRE) <= load(&self.marks.spooled, ACQUIRE)

    def rows_from(self, uint64_t start):
        """Packed rows, from a position where one starts. None if the buffer could not hold them all."""
        cdef Py_ssize_t size = min(load(&self.marks.end, ACQUIRE) - start, <uint64_t>CAPACITY)
        cdef Py_ssize_t at = start % CAPACITY, before_wrap = min(size, CAPACITY - at)
        cdef Buffer rows = Buffer()
        put(rows, self.circular + at, before_wrap)
        put(rows, self.circular, size - before_wrap)
        fence(ACQUIRE)
        return rows.drain() if load(&self.marks.end, ACQUIRE) - start <= CAPACITY - MAX_ROW_BYTES else None
