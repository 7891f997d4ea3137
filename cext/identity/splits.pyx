"""Splits: one storage leaves its visitor for an ID of its own, at its next visit.

The new ID follows from the old one and the lineage, so racing tabs and copies of the old token all arrive at it.
A split that a backend asks for is an entry in the journal. One of known twins is a field in the old profile:
`l` and four bytes of the lineage.
"""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from ..base.buffer cimport Buffer, Span, put, put_int
from ..base.digest cimport hash_bytes
from ..base.limits cimport MAX_LEAVING_LINEAGES, MAX_QUEUED_SPLITS
from ..base.visitor cimport CERTAIN, NEW_MATCH, VISITOR_BYTES, VisitorId
from ..events.event_id cimport EventIds
from ..redis.keys cimport RELATIONS_KEY, SPLITS_KEY, Key, hashed_key, profile_key, visitor_key
from ..redis.replies cimport string_at
from .ids cimport derived_visitor, journal_key
from .relations cimport ORIGIN, SAME_MACHINE, TWIN, Reason, Relation, relations_for
from .update cimport lifetime_s

from ..redis.commands import load_script

cdef enum:
    NAME_BYTES = 5

cdef bytes MARK_LEAVER = load_script("tracio._core.identity", "mark_leaver.lua")
cdef bytes ADD_TO_SET = load_script("tracio._core.identity", "index_relation.lua")
cdef Buffer record = Buffer()


cdef VisitorId key_of(const Identity* identity) noexcept:
    """The journal's key names no visitor."""
    return journal_key(b"cut:", hash_bytes(identity.lineage, identity.visitor.text, VISITOR_BYTES))


cdef bint was_split_on_request(Site site, const Identity* identity) except -1:
    cdef VisitorId key = key_of(identity)
    return site.erased.holds(site.id, &key)


cdef Identity identity_after_split(Site site, const Identity* identity, int64_t now_ms) except *:
    cdef Identity successor = identity[0]
    successor.visitor = derived_visitor(site.event_ids, &identity.visitor, identity.lineage)
    successor.first_seen_ms, successor.confidence, successor.joined = now_ms, CERTAIN, NEW_MATCH
    return successor


cdef int mark_later_twin(Site site, const Profile* before, const Profile* after, const Identity* identity) except -1:
    """If this visit has shown twins. In A, B, A, B it is the later one's, unless its storage began the visitor."""
    if after.crowd_until_ms == before.crowd_until_ms or after.last_return == before.last_return:
        return 0
    cdef uint32_t[2] twins = [after.returner, before.returner]
    cdef Key key = profile_key(site.id, &after.visitor)
    cdef bint is_founder = identity.joined == NEW_MATCH
    site.store.begin_script(MARK_LEAVER, &key, 4)
    site.store.argument(&twins[is_founder], 4)
    site.store.argument(&twins[not is_founder], 4)
    site.store.integer(after.visits)
    site.store.integer(MAX_LEAVING_LINEAGES)
    return site.store.write(None, 0)


cdef bint can_leave(Site site, const Identity* identity) except -1:
    """Only if the relation can be stored, or the storage would shed its visitor's ban."""
    cdef VisitorId successor = derived_visitor(site.event_ids, &identity.visitor, identity.lineage)
    cdef Key index = visitor_key(RELATIONS_KEY, site.id, &successor)
    cdef Key profile = profile_key(site.id, &successor)
    return site.store.has_room() and site.store.is_writable(&index) and site.store.is_writable(&profile)


cdef bint is_due_to_leave(Site site, list pairs, const Profile* profile, const Identity* identity) except -1:
    cdef Py_ssize_t i
    cdef Span name
    if not profile.crowd_until_ms or identity.joined == NEW_MATCH:
        return False
    for i in range(0, len(pairs), 2):
        name = string_at(pairs, i)
        if name.size == NAME_BYTES and name.data[0] == c"l" and memcmp(name.data + 1, &identity.lineage, 4) == 0:
            return can_leave(site, identity)
    return False


cdef int relate_to_former(Relations relations, list pairs, const Identity* former) except -1:
    """The storage also takes along those of the former visitor's relations that decisions count."""
    cdef Relations theirs = relations_for(relations.site, relations.now_ms)
    cdef const Relation* relation
    cdef int i
    relations.add(&former.visitor, TWIN, ORIGIN)
    theirs.load(pairs)
    for i in range(theirs.size):
        relation = &theirs.entries[i]
        if relation.marks & ORIGIN or relation.reason == SAME_MACHINE:
            relations.add(&relation.visitor, <Reason>relation.reason, relation.marks & ORIGIN)
    return 0


cdef int queue_pairs(Site site, const Identity* former, const Identity* successor) except -1:
    """For the admin process, which moves the pairs that the storage has confirmed: tracio/decisions/splits.py."""
    cdef Key key = hashed_key(SPLITS_KEY, site.id, 0)
    record.size = 0
    put(record, former.visitor.text, VISITOR_BYTES)
    put(record, successor.visitor.text, VISITOR_BYTES)
    put_int(record, former.lineage, 8)
    site.store.begin_script(ADD_TO_SET, &key, 4)
    site.store.argument(record.data, record.size)
    site.store.integer(successor.first_seen_ms)
    site.store.integer(MAX_QUEUED_SPLITS)
    site.store.integer(lifetime_s(site))
    return site.store.write(None, 0)


def split_of(EventIds ids not None, str visitor_id not None, uint64_t lineage):
    """The key of the journal's entry, and the storage's new ID."""
    cdef bytes text = visitor_id.encode()
    cdef Identity identity
    if len(text) != VISITOR_BYTES:
        raise ValueError(f"a visitor ID has {VISITOR_BYTES} bytes")
    memcpy(identity.visitor.text, <const uint8_t*>text, VISITOR_BYTES)
    identity.lineage = lineage
    cdef VisitorId key = key_of(&identity), successor = derived_visitor(ids, &identity.visitor, lineage)
    return key.text[:VISITOR_BYTES].decode(), successor.text[:VISITOR_BYTES].decode()
