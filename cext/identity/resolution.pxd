cimport cython
from libc.stdint cimport uint16_t, uint64_t

from ..base.visitor cimport Identity, Match
from ..crypto.token cimport Token
from ..events.result cimport Result
from ..redis.commands cimport Waiter
from ..signals.normalize cimport Normalizer
from .caller cimport Caller
from .profile cimport Profile
from .relations cimport Relations
from .search cimport Search
from .site cimport Site
from .update cimport Update, Visit

cdef enum:
    REQUEST_IS_WHOLE = -1  # the tag with which a resolver is told so


@cython.final
cdef class Resolution:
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

    # What the resolvers share.
    cdef Caller caller  # None once it has ended
    cdef Resolver resolver
    cdef Site site
    cdef Result result
    cdef Identity identity
    cdef Relations relations  # None while the visit has none
    cdef bint is_repeat  # this host has just seen the same request
    cdef bint is_token_copied

    cdef int complete(self) except -1
    cdef Caller abandon(self)
    cdef void renew_token(self) noexcept

    cdef uint64_t contact(self) except? 0
    cdef int begin_lineage(self, bint is_recorded) except -1
    cdef void set_match(self, Match match, uint16_t confidence) noexcept
    cdef Relations own_relations(self)
    cdef Update update(self, Profile* profile, bint by_token) noexcept
    cdef bint spread(
        self, const Update* update, const Profile* before, const Profile* after, Waiter waiter, int tag
    ) except -1
    cdef int finish(self) except -1


cdef class Resolver(Waiter):
    cdef Resolution resolution  # None once its work has ended

    cdef int advance(self, int tag, object reply) except -1
    cdef int end(self) except -1


cdef Resolution resolution_for(Caller caller, Site site, Result result)
