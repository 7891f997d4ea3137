cimport cython

from .facts cimport Facts
from .uses cimport Use


@cython.final
cdef class Decision:
    cdef Facts facts  # None for an event that the site does not have
    cdef Use use
    cdef object key, answer, ruling
    cdef bint is_repeat  # so it is on record already
    cdef bint is_judged  # it came to the lists and rules
    cdef bint has_claimed  # the visitor's side of the pair
    cdef int pairing  # a PairState
    cdef bint makes_known
    cdef bytes mark

    cpdef int _judge(self) except -1
    cdef int _answer(self) except -1
    cdef int _confirm(self) except -1
    cdef int _write(self, round) except -1


cdef Decision of_unknown_event(key, question)
