cimport cython

from ..events.result cimport Result
from .buckets cimport Shortlist
from .profile cimport Profile
from .score cimport Evidence, Observation
from .site cimport Site

cdef struct Candidate:
    Profile profile
    Evidence evidence
    double log_odds
    int position  # on the shortlist
    int own_terms  # the first of its evidence, which the other candidates do not affect
    unsigned copies  # a bit for each candidate that is a copy of this one


@cython.final
cdef class Search:
    cdef Site site
    cdef Observation observation
    cdef Shortlist shortlist
    cdef Candidate* candidates  # room for the shortlist
    cdef int size
    cdef Candidate* best  # NULL if there is no candidate
    cdef double probability
    cdef bint is_near_twins
    cdef bint crowded  # and only that prevents the match

    cdef int add_bucket(self, int index, object reply) except -1
    cdef int add_census(self, object reply) except -1
    cdef int shorten(self) except -1
    cdef int add_profile(self, int position, object reply) except -1
    cdef void judge(self) noexcept
    cdef void _weigh(self, Candidate* candidate) noexcept
    cdef bint is_match(self) noexcept
    cdef int report(self, Result result) except -1
