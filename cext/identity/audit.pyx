"""A token visit says who it is, so it can test the search: is the visitor found, and is another linked in its absence?

An audit only reads. Its first reads leave before the visit's writes, on the same connections, so it sees what a visit
without a token would have seen. The rest waits until the visit has its answer.
"""

cimport cython
from libc.string cimport memcmp, memset

from ..base.limits cimport PROFILE_LINEAGES, SITTING_MS
from ..base.visitor cimport NEW_MATCH, TOKEN_MATCH, VISITOR_BYTES, Identity, VisitorId
from ..signals.hashing cimport INDEXES
from .profile cimport decode_profile, is_listed_in, read_profile
from .search cimport SEARCH_ENDED, begin_search
from .site cimport Site
from .tallies cimport FOUND, LINKED, LINKED_STRANGER, MISTOOK, AuditResult, count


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
    cdef const Identity* identity = &resolution.token.identity
    audit.tallies, audit.counted, audit.visit, audit.awaited = tallies, counted, resolution.visit, 2
    audit.stored_since_ms = identity.first_seen_ms if identity.joined == NEW_MATCH else resolution.token.issued_ms
    audit.search = begin_search(site, &audit.visit, None)
    audit.search.known_visitor = identity.visitor
    audit.search.add_other_buckets()
    audit.search.read()
    read_profile(site.store, site.id, &identity.visitor, audit, 0)
    return audit


@cython.final
cdef class Audit(Waiter):
    cdef int settle(self, Result result) except -1:
        """Only a token that decided is a label."""
        cdef bint is_label = result.match == TOKEN_MATCH and is_same(&result.visitor_id, &self.search.known_visitor)
        if not is_label or result.replayed or result.degraded:
            self.outcome = False
        return self._advance()

    cdef int on_reply(self, int tag, object reply) except -1:
        if tag == SEARCH_ENDED:
            self.outcome = reply is None
            return self._count() if self.outcome else 0
        self.search.known_profile = reply  # by the time that the search would read it, the visit has changed it
        try:
            decode_profile(reply, NULL, &self.own)  # zeroed if it has expired: a miss after a long absence
        except TypeError:
            self.outcome = False
        return self._advance()

    cdef int _advance(self) except -1:
        self.awaited -= 1
        if self.awaited or self.outcome is not None:
            return 0
        self.search.waiter = self
        return self.search.resume()

    cdef int _count(self) except -1:
        cdef Search search = self.search
        cdef AuditResult found
        memset(&found, 0, sizeof(AuditResult))
        found.device_class = self.visit.hashes.device_class
        found.absence_ms = self.visit.now_ms - self.own.last_seen_ms
        if search.best != NULL:
            is_own = is_same(&search.best.profile.visitor, &search.known_visitor)
            found.probability[<int>(FOUND if is_own else MISTOOK)] = probability_of(search)
        self._hide_own()
        search.judge()
        if search.best != NULL:
            found.has_other = True
            found.is_stranger = is_stranger(&search.best.profile, self.stored_since_ms)
            found.probability[<int>LINKED] = probability_of(search)
            found.probability[<int>LINKED_STRANGER] = probability_of(search) * found.is_stranger
        count(self.counted, &found)
        return 0

    cdef void _hide_own(self) noexcept:
        """As if the device had never come before."""
        cdef Search search = self.search
        cdef int i, kept = 0
        for i in range(<int>INDEXES):
            if search.observation.counts[i] and is_listed_in(&self.own, self.visit.hashes.bucket[i]):
                search.observation.counts[i] -= 1
        for i in range(search.size):
            if not is_same(&search.candidates[i].profile.visitor, &search.known_visitor):
                search.candidates[kept] = search.candidates[i]
                kept += 1
        search.size = kept
