"""The ID of a browser's storage, its lineage: how it is made, and whether it is revoked.

Accounts trust a storage by this ID, so only the holder of its key may get it. It is the `contact`: a keyed hash of the
agreed key and of the request that began the storage. A copy of that request has the same contact. So wherever a copy
could go unnoticed, the upper half of the ID is random, and the lower half still tells which request it came from.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy

from ..base.limits cimport FIRST_CONTACT_WINDOW_S, PROFILE_LINEAGES
from ..base.visitor cimport VISITOR_BYTES, VisitorId
from ..crypto.aead cimport KEY_BYTES
from ..events.event_id cimport EventIds
from .ids cimport journal_key


cdef uint64_t hash_contact(Site site, const CipherKey* key, uint64_t request) except? 0:
    """0 for a recorded visit, which has no request. Nothing else that the site's key signs has this length."""
    cdef uint8_t[KEY_BYTES + 8] message
    memcpy(message, key, KEY_BYTES)
    memcpy(&message[<int>KEY_BYTES], &request, 8)
    return site.event_ids.sign.of(message, sizeof(message)) | 1 if request else 0


cdef bint is_within_window(const Visit* visit) noexcept:
    """Of two requests with one time of which this is true, Redis still has the first one's record for the second."""
    return 2 * llabs(visit.now_ms - visit.stamp.client_ms) < <int64_t>FIRST_CONTACT_WINDOW_S * 1000


cdef bint has_begun_lineage(const Profile* profile, uint64_t contact, uint64_t request) noexcept:
    """Up to 0.2.0, a lineage's ID was its request."""
    cdef int slot
    for slot in range(PROFILE_LINEAGES if request else 0):
        if began_with(profile.lineages[slot].id, contact) or profile.lineages[slot].id == request:
            return True
    return False


cdef VisitorId key_of(EventIds ids, uint64_t lineage) except *:
    return journal_key(b"rev:", ids.sign.of(&lineage, 8))


cdef bint is_revoked(Site site, uint64_t lineage) except -1:
    cdef VisitorId key = key_of(site.event_ids, lineage)
    return site.erased.holds(site.id, &key)


def revocation_key(EventIds ids not None, uint64_t lineage):
    """The key of the journal's entry."""
    cdef VisitorId key = key_of(ids, lineage)
    return key.text[:VISITOR_BYTES].decode()
