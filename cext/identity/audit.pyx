"""A token visit says who it is, so it can test the search: is the visitor found, and is another linked in its absence?

An audit only reads. Its first reads leave before the visit's writes, on the same connections, so it sees what a visit
without a token would have seen. The rest waits until the visit has its answer.
"""

cimport cython
from libc.string cimport memcmp, memset

from ..base.limits cimport PROFILE_LINEAGES, SITTING_MS
from ..base.visitor cimport NEW_MATCH, TOKEN_MATCH, VISITOR_BYTES, VisitorId
from ..redis.commands cimport Store
from ..redis.keys cimport Key, profile_key
from ..redis.replies cimport is_error
from ..signals.hashing cimport INDEXES
from .aliases cimport add_aliases
from .buckets cimport CENSUS_BUCKET, read_bucket
from .profile cimport decode_profile, is_listed_in
from .tallies cimport FOUND, LINKED, LINKED_STRANGER, MISTOOK, AuditResult, count

from ..base.errors import Refusal

# The replies of the first round: a bucket per index, then these, then the aliases.
cdef enum:
    CENSUS = INDEXES
    OWN_PROFILE


cdef inline bint is_same(const VisitorId* one, const VisitorId* other) noexcept:
    return memcmp(one.text, other.text, VISITOR_BYTES) == 0


cdef inline double probability_of(Search search) noexcept:
    """The highest threshold at which the search would match."""
    return 0 if search.is_near_twins else search.probability


cdef bint is_stranger(const Profile* other, int64_t stored_since_ms) noexcept:
    """It outlasted a private window, kept a storage, and was in use while the visit's own storage was."""
    cdef int i
    if other.last_seen_ms <= stored_since_ms or other.last_seen_ms - other.first_seen_ms < SITTING_MS:
        return False
    for i in range(PROFILE_LINEAGES):
        if other.lineages[i].has_returned:
            return True
    return False


cdef Audit start_audit(Resolution resolution, Tallies tallies):
    """Call once the visit is hashed, before `resolution.complete`. Then call `settle` with the result.

    None if there is no room to count the site's audits.
    """
    cdef Site site = resolution.site
    cdef SiteTallies* counted = tallies.of_site(site.id, site.threshold)
    if counted == NULL:
        return None
    counted.begun += 1
    cdef Audit audit = Audit.__new__(Audit)
    cdef int i
    audit.site, audit.tallies, audit.counted, audit.replies = site, tallies, counted, []
    audit.hashes, audit.now_ms = resolution.visit.hashes, resolution.visit.now_ms
    audit.identity = resolution.token.identity
    is_founder = audit.identity.joined == NEW_MATCH
    audit.stored_since_ms = audit.identity.first_seen_ms if is_founder else resolution.token.issued_ms
    audit.awaited = 1  # the result
    for i in range(<int>INDEXES):
        read_bucket(site.store, site.id, audit.hashes.bucket[i], audit, audit._expect())
    if site.is_grown:
        audit.replies.append(None)
    else:
        read_bucket(site.store, site.id, CENSUS_BUCKET, audit, audit._expect())
    read_profile(audit, &audit.identity.visitor)
    for i in range(audit.hashes.alias_count):
        read_bucket(site.store, site.id, audit.hashes.aliases[i].bucket, audit, audit._expect())
    return audit


cdef int read_profile(Audit audit, const VisitorId* visitor) except -1:
    cdef Store store = audit.site.store
    cdef Key key = profile_key(audit.site.id, visitor)
    store.begin("HGETALL", &key, 0)
    return store.read(audit, audit._expect())


@cython.final
cdef class Audit(Waiter):
    cdef int settle(self, Result result) except -1:
        """Only a token that decided is a label."""
        cdef bint is_label = result.match == TOKEN_MATCH and is_same(&result.visitor_id, &self.identity.visitor)
        if not is_label or result.replayed or result.degraded:
            self.outcome = False
        self.awaited -= 1
        return self._advance()

    cdef int on_reply(self, int tag, object reply) except -1:
        self.replies[tag] = reply
        self.awaited -= 1
        if is_error(reply):
            self.outcome = False
        return self._advance()

    cdef int _expect(self) except -1:
        self.awaited += 1
        self.replies.append(None)
        return len(self.replies) - 1

    cdef int _advance(self) except -1:
        try:
            while not self.awaited and self.outcome is None:
                if self.search is None:
                    self._read_candidates()
                else:
                    self._count()
        except (Refusal, TypeError):  # a profile of an unknown version, or a reply of the wrong kind
            self.outcome = False
        return 0

    cdef int _read_candidates(self) except -1:
        cdef Search search = Search.__new__(Search)
        cdef const VisitorId* visitor
        cdef int i
        self.own_reply = self.replies[<int>OWN_PROFILE]
        decode_profile(self.own_reply, &self.own)  # zeroed if it has expired: a miss after a long absence
        self.search, search.site = search, self.site
        search.observation.hashes, search.observation.now_ms = &self.hashes, self.now_ms
        for i in range(<int>INDEXES):
            search.add_bucket(i, self.replies[i])
        add_aliases(&self.hashes, self.replies, &search.shortlist, search.observation.counts)
        search.add_census(self.replies[<int>CENSUS])
        search.shorten()
        self.replies = []
        for i in range(search.shortlist.size):
            visitor = &search.shortlist.entries[i].visitor
            if is_same(visitor, &self.identity.visitor):  # by now the visit has changed it
                self.replies.append(self.own_reply)
            else:
                read_profile(self, visitor)
        return 0

    cdef int _count(self) except -1:
        cdef Search search = self.search
        cdef AuditResult found
        for position, reply in enumerate(self.replies):
            search.add_profile(position, reply)
        memset(&found, 0, sizeof(AuditResult))
        found.device_class, found.absence_ms = self.hashes.device_class, self.now_ms - self.own.last_seen_ms
        search.judge()
        if search.best != NULL:
            is_own = is_same(&search.best.profile.visitor, &self.identity.visitor)
            found.probability[<int>(FOUND if is_own else MISTOOK)] = probability_of(search)
        self._hide_own()
        search.judge()
        if search.best != NULL:
            found.has_other = True
            found.is_stranger = is_stranger(&search.best.profile, self.stored_since_ms)
            found.probability[<int>LINKED] = probability_of(search)
            found.probability[<int>LINKED_STRANGER] = probability_of(search) * found.is_stranger
        count(self.counted, &found)
        self.outcome = True
        return 0

    cdef void _hide_own(self) noexcept:
        """As if the device had never come before."""
        cdef Search search = self.search
        cdef int i, kept = 0
        for i in range(<int>INDEXES):
            if search.observation.counts[i] and is_listed_in(&self.own, self.hashes.bucket[i]):
                search.observation.counts[i] -= 1
        for i in range(search.size):
            if not is_same(&search.candidates[i].profile.visitor, &self.identity.visitor):
                search.candidates[kept] = search.candidates[i]
                kept += 1
        search.size = kept
