"""Stage 4: which visitor this is. It has no I/O: commands go to a Store and replies come back.

A Resolution holds the question and the answer, and a Resolver works on it: token_visit.pyx or first_contact.pyx.
"""

cimport cython

from ..base.visitor cimport CERTAIN
from ..signals.hashing cimport NETWORK_INDEX
from .activity cimport update_activity
from .listing cimport relist
from .machines cimport follow_machine
from .profile cimport LISTING
from .relations cimport relations_for
from .splits cimport mark_later_twin
from .storages cimport hash_contact, is_within_window
from .update cimport update_profile


cdef Resolution resolution_for(Caller caller, Site site, Result result):
    cdef Resolution resolution = Resolution.__new__(Resolution)
    resolution.caller = caller
    resolution.site = site
    resolution.result = result
    return resolution


@cython.final
@cython.no_gc
@cython.freelist(256)
cdef class Resolution:
    cdef int complete(self) except -1:
        """Call once everything is hashed. The caller then gets exactly one of `on_resolved` and `on_failure`."""
        cdef Resolver resolver = self.resolver
        self.is_repeat = self.caller.is_repeat()
        return resolver.on_reply(REQUEST_IS_WHOLE, None)

    cdef Caller abandon(self):
        """Ends the work and lets go of the caller and the resolver, so that there is no cycle of references."""
        caller, resolver, self.caller, self.resolver = self.caller, self.resolver, None, None
        if resolver is not None:
            resolver.end()
        return caller

    cdef void renew_token(self) noexcept:
        """Makes `token` the one that the result earns. Its key stays."""
        self.token.site = self.site.id
        self.token.identity = self.identity
        self.token.issued_ms = self.visit.now_ms
        self.token.hardware = self.visit.hashes.hardware

    cdef uint64_t contact(self) except? 0:
        return hash_contact(self.site, &self.token.key, self.request)

    cdef int begin_lineage(self, bint is_recorded) except -1:
        """See storages.pyx. `is_recorded` says that Redis had no record of this request, and will get one."""
        cdef uint64_t contact = self.contact()
        self.identity.lineage = contact
        if not contact:
            self.caller.draw(&self.identity.lineage, 8)
        elif not is_recorded or self.is_repeat or not is_within_window(&self.visit):
            self.caller.draw(<char*>&self.identity.lineage + 4, 4)
        return 0

    cdef void set_match(self, Match match, uint16_t confidence) noexcept:
        self.result.match = match
        self.result.confidence = <float>confidence / CERTAIN

    cdef Relations own_relations(self):
        if self.relations is None:
            self.relations = relations_for(self.site, self.visit.now_ms)
        return self.relations

    cdef Update update(self, Profile* profile, bint by_token) noexcept:
        cdef Update update = update_profile(self.site, profile, &self.visit, &self.identity, by_token)
        update_activity(profile, self.result)
        return update

    cdef bint spread(
        self, const Update* update, const Profile* before, const Profile* after, Waiter waiter, int tag
    ) except -1:
        """After a known visitor's HSET: the rest of its update. Returns whether `waiter` will get a reply."""
        if self.relations is not None:
            self.relations.save(&after.visitor, update.renew)
        mark_later_twin(self.site, before, after, &self.identity)
        follow_machine(self.site, self.normalizer, &self.visit, update, before, after)
        cdef bint do_buckets_change = update.written or update.left[<int>NETWORK_INDEX]
        if do_buckets_change or update.parts & LISTING:
            relist(self.site, &self.visit, update, before, after, waiter if do_buckets_change else None, tag)
        return do_buckets_change

    cdef int finish(self) except -1:
        cdef Result result = self.result
        result.visitor_id, result.first_seen_at = self.identity.visitor, self.identity.first_seen_ms
        result.lineage, result.joined = self.identity.lineage, self.identity.joined
        if self.search is not None:
            self.search.report(result)
        if self.relations is not None:
            self.relations.report(result)
        self.needs_token &= not result.replayed
        return self.abandon().on_resolved()


@cython.no_gc
cdef class Resolver(Waiter):
    cdef int on_reply(self, int tag, object reply) except -1:
        cdef Resolution resolution = self.resolution
        if resolution is None:
            return 0
        cdef Caller caller = resolution.caller
        try:
            self.advance(tag, reply)
        except Exception as error:
            resolution.abandon()
            caller.on_failure(error)
        return 0

    cdef int advance(self, int tag, object reply) except -1:
        """What it raises fails the visit."""
        raise NotImplementedError

    cdef int end(self) except -1:
        self.resolution = None
        return 0
