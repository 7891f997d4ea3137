from libc.stdint cimport uint32_t

from .profile cimport Profile

cdef enum Likeness:
    UNLIKE, COPY, TWIN

cdef bint is_alike(const Profile* one, const Profile* other) noexcept
cdef bint were_in_use_together(const Profile* one, const Profile* other) noexcept
cdef bint began_in_known_place(const Profile* one, const Profile* other) noexcept
cdef Likeness likeness_of(const Profile* one, const Profile* other) noexcept
cdef bint are_colleagues(const Profile* one, const Profile* other, uint32_t subscriber) noexcept
