from libc.stdint cimport uint32_t, uint64_t

from ..crypto.aead cimport CipherKey
from .profile cimport Profile
from .site cimport Site
from .update cimport Visit

cdef uint64_t hash_contact(Site site, const CipherKey* key, uint64_t request) except? 0
cdef bint is_within_window(const Visit* visit) noexcept
cdef bint has_begun_lineage(const Profile* profile, uint64_t contact, uint64_t request) noexcept
cdef bint is_revoked(Site site, uint64_t lineage) except -1


cdef inline bint began_with(uint64_t lineage, uint64_t contact) noexcept:
    return contact and <uint32_t>lineage == <uint32_t>contact
