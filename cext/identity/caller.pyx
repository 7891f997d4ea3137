"""Whoever wants a visit resolved: a request, or a replay of recorded visits."""

from ..base.system cimport fill_random


cdef class Caller:
    cdef int admit_search(self) except -1:
        """May raise a Refusal."""
        return 0

    cdef bint is_repeat(self) noexcept:
        """Whether this host has just seen the same request."""
        return False

    cdef int draw(self, void* target, Py_ssize_t size) except -1:
        return fill_random(target, size)

    cdef int on_resolved(self) except -1:
        raise NotImplementedError

    cdef int on_failure(self, object error) except -1:
        raise NotImplementedError
