cimport cython
from libc.stdint cimport uint16_t, uint64_t

from ..base.address cimport Address
from ..base.visitor cimport Identity, Match, VisitorId
from ..crypto.token cimport Token
from ..events.result cimport Result
from ..redis.commands cimport Waiter
from ..redis.keys cimport Key
from ..signals.normalize cimport Normalizer
from .caller cimport Caller
from .profile cimport Activity, Profile
from .relations cimport Relations
from .reservations cimport Attempt
from .search cimport Search
from .site cimport Site
from .update cimport Visit

cdef enum Step:
    UNSTARTED, READ_OWN_PROFILE, RELIST, READ_BUCKETS, READ_CANDIDATES, RESERVE, WRITE, REVOKE, DONE


@cython.final
cdef class Resolution(Waiter):
    # The caller fills these in.
    cdef Visit visit
    cdef Normalizer normalizer  # without it, no other browser of the machine is looked for
    cdef uint64_t request  # a keyed hash of the envelope's random bytes; 0 if replays are not looked for
    cdef bint has_token
    cdef bint is_first_contact  # then the token came in a cookie
    cdef Token token
    cdef bint offline  # this worker may be routing by an outdated ring, so it must not use Redis

    # What it gets back, besides the result.
    cdef bint needs_token
    cdef Search search  # None if the token decided

    cdef Caller caller  # None once the step is DONE
    cdef Site site
    cdef Result result
    cdef Identity identity
    cdef Step step
    cdef int awaited
    cdef bint whole
    cdef bint is_repeat  # this host has just seen the same request
    cdef list replies
    cdef Key key
    cdef int fields_added
    cdef Activity activity  # of a new visitor
    cdef Relations relations  # None while the visit has none
    cdef object machines  # the reply that lists the computers at the address
    cdef bint is_token_copied
    cdef bint has_split  # the token's identity has become that of its storage's new visitor
    cdef uint16_t* permit  # see visitor_limit.pyx; NULL while it has none

    cdef int begin(self) except -1
    cdef int complete(self) except -1
    cdef Caller abandon(self)
    cdef void renew_token(self) noexcept
    cdef int keep_verdict(self, const Address* address) except -1

    cdef int _await(self, Step step) except -1
    cdef int _expect(self) except -1
    cdef int _advance(self) except -1
    cdef int _read_own_profile(self) except -1
    cdef int _await_permit(self) except -1
    cdef int _use_token(self) except -1
    cdef bint _is_replay(self, const Profile* profile) except -1
    cdef uint64_t _contact(self) except? 0
    cdef int _begin_lineage(self, bint is_recorded) except -1
    cdef int _refuse_token(self) except -1
    cdef int _search_instead(self) except -1
    cdef int _split(self, bint is_twin) except -1
    cdef Relations _relations(self)
    cdef int _relate(self) except -1
    cdef int _begin_search(self) except -1
    cdef int _read_other_buckets(self) except -1
    cdef int _read_candidates(self) except -1
    cdef VisitorId _new_visitor(self) except *
    cdef int _reserve(self) except -1
    cdef int _settle_reservation(self) except -1
    cdef int _put_reservation(self, Attempt attempt) except -1
    cdef int _follow(self, Identity identity, bint replayed) except -1
    cdef int _write(self, Profile* profile, bint by_token) except -1
    cdef int _write_new_visitor(self) except -1
    cdef int _note_bursts(self, object reply) except -1
    cdef int _expire(self) except -1
    cdef void _set_match(self, Match match, uint16_t confidence) noexcept
    cdef int _finish(self) except -1


cdef Resolution resolution_for(Caller caller, Site site, Result result)
