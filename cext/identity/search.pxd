cimport cython

from ..base.visitor cimport VisitorId
from ..events.result cimport Result
from ..redis.commands cimport Waiter
from ..redis.keys cimport Key
from ..redis.strings cimport MAX_STRINGS
from .profile cimport Profile
from .score cimport Evidence, Observation
from .shortlist cimport Shortlist
from .site cimport Site
from .update cimport Visit

cdef enum:
    SEARCH_ENDED = -4  # the tag of the reply that the search's waiter gets: None, or an exception

cdef struct Candidate:
    Profile profile
    Evidence evidence
    double log_odds
    int position  # on the shortlist
    int own_terms  # the first of its evidence, which the other candidates do not affect
    unsigned copies  # a bit for each candidate that is a copy of this one


@cython.final
cdef class Search(Waiter):
    cdef Site site
    cdef Visit* visit  # the waiter's
    cdef Waiter waiter  # None while nobody wants the search's end
    cdef int awaited
    cdef Key[MAX_STRINGS] keys
    cdef int key_count
    cdef list strings  # by the position of their keys
    cdef int census  # its position; 0 once the site is grown
    cdef Shortlist shortlist
    cdef list profiles  # the replies, by position on the shortlist; None until they are asked for
    cdef VisitorId known_visitor
    cdef object known_profile  # if it is not None, the reply that stands for that visitor's

    cdef Observation observation
    cdef Candidate* candidates  # room for the shortlist
    cdef int size
    cdef Candidate* best  # NULL if there is no candidate
    cdef double probability
    cdef bint is_near_twins
    cdef bint crowded  # and only that prevents the match

    cdef int add_other_buckets(self) except -1
    cdef int add_key(self, Key key) except -1
    cdef int read(self) except -1
    cdef int resume(self) except -1
    cdef void judge(self) noexcept
    cdef bint is_match(self) noexcept
    cdef int report(self, Result result) except -1

    cdef int _advance(self) except -1
    cdef int _fill_shortlist(self) except -1
    cdef int _read_profiles(self) except -1
    cdef int _add_profile(self, int position) except -1
    cdef void _weigh(self, Candidate* candidate) noexcept


cdef Search begin_search(Site site, Visit* visit, Waiter waiter)
