cimport cython
from libc.stdint cimport int64_t, uint8_t

from ..base.limits cimport MAX_RELATIONS
from ..base.visitor cimport VisitorId
from ..events.result cimport Result
from ..redis.keys cimport Key
from .site cimport Site

# Stored in Redis. Decisions count the first two.
cdef enum Reason:
    TWIN = 1, SAME_MACHINE, COPIED_TOKEN, CANDIDATE

# What a relation says of the visitor whose profile holds it. The other side has no marks.
cdef enum Mark:
    ORIGIN = 1  # this visitor got its ID because the other has twins
    IN_RUN = 2  # and it was one of several such IDs
    BROUGHT_TOKEN = 4  # this visitor came with the other's token

cdef struct Relation:
    VisitorId visitor
    uint8_t reason
    uint8_t marks
    int64_t since_ms
    bint is_new


@cython.final
cdef class Relations:
    cdef Site site
    cdef int64_t now_ms
    cdef int size
    cdef Relation[2 * MAX_RELATIONS] entries  # a profile's, and as many that the visit has found

    cdef int add(self, const VisitorId* visitor, Reason reason, int marks) except -1
    cdef int load(self, list pairs) except -1
    cdef int save(self, const VisitorId* owner, bint renew) except -1
    cdef int report(self, Result result) except -1
    cdef Relation* _find(self, const VisitorId* visitor, int reason) noexcept
    cdef int _name(self, const Key* profile, const Relation* relation) except -1
    cdef int _index(self, const VisitorId* owner, const VisitorId* other, const Relation* relation) except -1


cdef Relations relations_for(Site site, int64_t now_ms)
cdef bint has_relations(list pairs) noexcept
