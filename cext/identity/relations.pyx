"""Relations: the other visitors that may be the same machine or person. Each is kept on both sides, in two places.

    in the profile  a field named `k`, the reason and the other's ID; its value is the marks and the time
    in the index    a sorted set of the same reasons and IDs, which decisions and erasure read

So a visit learns of them from the read that it makes anyway. A profile has room for a few, and the index for many.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy

from ..base.buffer cimport Buffer, Cursor, Span, cursor_over, put, put_bytes, put_int, put_varint, take_int
from ..base.limits cimport MAX_INDEXED_RELATIONS, MAX_LOOKALIKE_RELATIONS, RELATION_FINDING_DAYS
from ..base.system cimport DAY_MS
from ..base.visitor cimport VISITOR_BYTES
from ..events.result cimport array_since
from ..redis.commands cimport Store
from ..redis.keys cimport RELATIONS_KEY, profile_key, visitor_key
from ..redis.replies cimport string_at
from ..risk.findings cimport bit_of
from .update cimport lifetime_s

from ..events.result import RELATION_REASONS
from ..redis.commands import load_script

cdef enum:
    NAME_BYTES = 2 + VISITOR_BYTES

# In the index, a relation that decisions count scores its time. Any other scores this much more.
UNCOUNTED_FROM = 1 << 48

cdef bytes NAME_RELATION = load_script("tracio._core.identity", "name_relation.lua")
cdef bytes INDEX_RELATION = load_script("tracio._core.identity", "index_relation.lua")
cdef tuple ENDINGS = tuple([f":{name}".encode() for name in ("", *RELATION_REASONS)])
cdef uint64_t TWIN_RUN = bit_of("twin_run"), TOKEN_WAS_COPIED = bit_of("copied_token")
cdef Buffer record = Buffer()


cdef Relations relations_for(Site site, int64_t now_ms):
    cdef Relations relations = Relations.__new__(Relations)
    relations.site, relations.now_ms = site, now_ms
    return relations


cdef bint has_relations(list pairs) noexcept:
    cdef Py_ssize_t i
    for i in range(0, len(pairs), 2):
        if string_at(pairs, i).data[0] == c"k":
            return True
    return False


cdef inline bint is_same(const VisitorId* one, const VisitorId* other) noexcept:
    return memcmp(one.text, other.text, VISITOR_BYTES) == 0


@cython.final
@cython.no_gc
cdef class Relations:
    """One visitor's, for the length of one visit."""

    cdef int add(self, const VisitorId* visitor, Reason reason, int marks) except -1:
        """One that this visit has found. Add the weightiest first, as there is room for MAX_RELATIONS."""
        cdef Relation* relation = self._find(visitor, reason)
        if relation == NULL:
            if self.size >= MAX_RELATIONS or self.site.erased.holds(self.site.id, visitor):
                return 0
            relation = &self.entries[self.size]
            self.size += 1
            relation.visitor, relation.reason = visitor[0], reason
        relation.marks |= marks
        relation.since_ms, relation.is_new = self.now_ms, True
        return 0

    cdef int load(self, list pairs) except -1:
        """From the reply to HGETALL. An unknown reason is skipped."""
        cdef Relation stored
        cdef Relation* known
        cdef Cursor value
        cdef Span name
        cdef Py_ssize_t i
        for i in range(0, len(pairs), 2):
            name = string_at(pairs, i)
            if name.size != NAME_BYTES or name.data[0] != c"k" or not TWIN <= name.data[1] <= CANDIDATE:
                continue
            memcpy(stored.visitor.text, name.data + 2, VISITOR_BYTES)
            value = cursor_over(string_at(pairs, i + 1))
            stored.reason, stored.marks, stored.is_new = name.data[1], take_int(&value, 1), False
            stored.since_ms = take_int(&value, 6)
            known = self._find(&stored.visitor, stored.reason)
            if known != NULL:
                known.marks |= stored.marks
            elif self.size < 2 * MAX_RELATIONS and not self.site.erased.holds(self.site.id, &stored.visitor):
                self.entries[self.size] = stored
                self.size += 1
        return 0

    cdef int save(self, const VisitorId* owner, bint renew) except -1:
        """After the owner's profile is written. `renew` keeps the indexes for as long as that profile."""
        cdef Key own_profile = profile_key(self.site.id, owner), other_profile
        cdef const Relation* relation
        cdef Relation reverse
        cdef int i
        for i in range(self.size):
            relation = &self.entries[i]
            if is_same(&relation.visitor, owner) or not (relation.is_new or renew):
                continue
            self._index(owner, &relation.visitor, relation)
            self._index(&relation.visitor, owner, relation)
            if relation.is_new:
                self._name(&own_profile, relation)
            if relation.is_new and relation.reason != CANDIDATE:  # a near miss says nothing of the known visitor
                other_profile = profile_key(self.site.id, &relation.visitor)
                reverse = relation[0]
                reverse.visitor, reverse.marks = owner[0], 0
                self._name(&other_profile, &reverse)
        return 0

    cdef int report(self, Result result) except -1:
        """Once the result has its visitor. An item is the other's ID, a colon and the reason."""
        cdef Py_ssize_t start = result.texts.size
        cdef const Relation* relation
        cdef int i, count = 0
        for i in range(self.size):
            relation = &self.entries[i]
            if is_same(&relation.visitor, &result.visitor_id):
                continue
            ending = <bytes>ENDINGS[relation.reason]
            put_varint(result.texts, VISITOR_BYTES + len(ending))
            put(result.texts, relation.visitor.text, VISITOR_BYTES)
            put_bytes(result.texts, ending)
            count += 1
            if self.now_ms - relation.since_ms < <int64_t>RELATION_FINDING_DAYS * DAY_MS:
                result.found |= TWIN_RUN if relation.marks & IN_RUN else 0
                result.found |= TOKEN_WAS_COPIED if relation.marks & BROUGHT_TOKEN else 0
        result.related = array_since(result, start, count)
        return 0

    cdef Relation* _find(self, const VisitorId* visitor, int reason) noexcept:
        cdef int i
        for i in range(self.size):
            if self.entries[i].reason == reason and is_same(&self.entries[i].visitor, visitor):
                return &self.entries[i]
        return NULL

    cdef int _name(self, const Key* profile, const Relation* relation) except -1:
        """Twins and candidates leave room in the profile for the rarer reasons."""
        cdef Store store = self.site.store
        record.size = 0
        put_int(record, c"k" | relation.reason << 8, 2)
        put(record, relation.visitor.text, VISITOR_BYTES)
        put_int(record, relation.marks, 1)
        put_int(record, relation.since_ms, 6)
        store.begin_script(NAME_RELATION, profile, 3)
        store.argument(record.data, NAME_BYTES)
        store.argument(record.data + NAME_BYTES, record.size - NAME_BYTES)
        store.integer(MAX_LOOKALIKE_RELATIONS if relation.reason in (TWIN, CANDIDATE) else MAX_RELATIONS)
        return store.write(None, 0)

    cdef int _index(self, const VisitorId* owner, const VisitorId* other, const Relation* relation) except -1:
        cdef Store store = self.site.store
        cdef Key key = visitor_key(RELATIONS_KEY, self.site.id, owner)
        record.size = 0
        put_int(record, relation.reason, 1)
        put(record, other.text, VISITOR_BYTES)
        store.begin_script(INDEX_RELATION, &key, 4)
        store.argument(record.data, record.size)
        store.integer(relation.since_ms + (0 if relation.reason in (TWIN, SAME_MACHINE) else UNCOUNTED_FROM))
        store.integer(MAX_INDEXED_RELATIONS)
        store.integer(lifetime_s(self.site))
        return store.write(None, 0)


def member_of(str reason not None, str visitor_id not None):
    """How an index lists a relation. With `k` before it, it names the field of a profile."""
    return bytes([RELATION_REASONS.index(reason) + 1]) + visitor_id.encode()
