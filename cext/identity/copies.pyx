"""Whether two profiles are one device's. A miss leaves a copy behind, which must not then count as a rival."""

from libc.stdint cimport int64_t

from ..base.limits cimport PROFILE_LINEAGES, PROFILE_NETWORKS, SITTING_MS
from ..signals.hashing cimport SETUP_INDEX
from .profile cimport has_used


cdef bint is_alike(const Profile* one, const Profile* other) noexcept:
    """The same setup, and an address in common."""
    cdef int i
    if one.history.bucket[<int>SETUP_INDEX] != other.history.bucket[<int>SETUP_INDEX]:
        return False
    for i in range(PROFILE_NETWORKS):
        if one.networks[i].visits and has_used(other, one.networks[i].subscriber):
            return True
    return False


cdef bint began_in_known_place(const Profile* one, const Profile* other) noexcept:
    """Whether the later one's oldest address is also the earlier one's. Misses mostly happen away from home."""
    cdef int oldest = PROFILE_NETWORKS - 1
    if one.first_seen_ms > other.first_seen_ms:
        one, other = other, one
    while oldest and not other.networks[oldest].visits:
        oldest -= 1
    return has_used(one, other.networks[oldest].subscriber)


cdef int64_t storage_known_since(const Profile* profile) noexcept:
    """A profile has the first visit of its latest storage only if that is its only one."""
    cdef int i, storages = 0
    for i in range(PROFILE_LINEAGES):
        storages += profile.lineages[i].id != 0
    return profile.first_seen_ms if storages == 1 else profile.last_seen_ms


cdef bint were_in_use_together(const Profile* one, const Profile* other) noexcept:
    """A cleared storage never returns, and a private window does not last. So these are two devices."""
    cdef int64_t since = storage_known_since(one), other_since = storage_known_since(other)
    return max(since, other_since) + SITTING_MS < min(one.last_seen_ms, other.last_seen_ms)


cdef Likeness likeness_of(const Profile* one, const Profile* other) noexcept:
    if not is_alike(one, other):
        return UNLIKE
    return TWIN if one.crowd_until_ms or other.crowd_until_ms or were_in_use_together(one, other) else COPY


cdef bint are_colleagues(const Profile* one, const Profile* other, uint32_t subscriber) noexcept:
    """One setup twice at that address: both were in use at once, or the later began there, where misses are rare."""
    return (
        is_alike(one, other) and has_used(one, subscriber) and has_used(other, subscriber)
        and (were_in_use_together(one, other) or began_in_known_place(one, other))
    )
