cimport cython

from ..base.visitor cimport VisitorId
from ..redis.commands cimport Waiter
from .profile cimport Profile
from .site cimport Site
from .update cimport Update, Visit

cdef int enter_buckets(
    Site site, const Visit* visit, const VisitorId* visitor, const Update* update, Waiter waiter
) except -1


@cython.final
cdef class Relisting(Waiter):
    cdef Site site
    cdef Visit visit
    cdef VisitorId visitor
    cdef Update update
    cdef tuple fields  # the two that name buckets as they were read, and as they are to be
    cdef int awaited
    cdef bint is_recording
    cdef Waiter waiter
    cdef int tag

    cdef int start(self, Waiter waiter, int tag) except -1
    cdef int _record(self) except -1
    cdef int _leave_old_buckets(self) except -1
    cdef int _withdraw(self, object reply) except -1


cdef Relisting relisting_for(
    Site site, const Visit* visit, const Update* update, const Profile* before, const Profile* after
)
