"""The kernel's clocks and randomness, without a system call per request."""

import os

from libc.string cimport memcpy

from .buffer cimport Cursor, cursor_over, remaining, span_of, take

cdef bytes pool = b""
cdef Cursor unused = cursor_over(span_of(pool))


cdef int fill_random(void* target, Py_ssize_t size) except -1:
    global pool, unused
    if remaining(&unused) < size:
        pool = os.urandom(max(size, 16384))
        unused = cursor_over(span_of(pool))
    memcpy(target, take(&unused, size), size)
    return 0


def _discard_pool():
    unused.at = unused.end


os.register_at_fork(after_in_child=_discard_pool)
