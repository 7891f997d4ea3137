from ..redis.commands cimport Waiter
from .profile cimport Profile
from .site cimport Site
from .update cimport Update, Visit

cdef int enter_buckets(
    Site site, const Visit* visit, const Profile* profile, const Update* update, Waiter waiter
) except -1
cdef int relist(
    Site site, const Visit* visit, const Update* update, const Profile* before, const Profile* after, Waiter waiter,
    int tag,
) except -1
