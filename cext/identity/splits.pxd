from libc.stdint cimport int64_t, uint32_t

from ..base.visitor cimport Identity
from .profile cimport Profile
from .relations cimport Relations
from .site cimport Site

cdef bint was_split_on_request(Site site, const Identity* identity) except -1
cdef Identity identity_after_split(Site site, const Identity* identity, int64_t now_ms) except *
cdef int mark_later_twin(Site site, const Profile* before, const Profile* after, const Identity* identity) except -1
cdef bint is_due_to_leave(Site site, list pairs, const Profile* profile, const Identity* identity) except -1
cdef int relate_to_former(Relations relations, list pairs, const Identity* former) except -1
cdef int queue_pairs(Site site, const Identity* former, const Identity* successor) except -1
