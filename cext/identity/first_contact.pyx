"""A visit with no token that can be used.

    the search ─► a reservation, which requests that race this one will follow ─► the profile ─► the result
"""

cimport cython
from libc.stdint cimport uint16_t
from libc.string cimport memcmp, memset

from ..base.buffer cimport Cursor
from ..base.visitor cimport CERTAIN, HARDWARE_MATCH, NEW_MATCH, SOFTWARE_MATCH, VISITOR_BYTES, Identity, Match
from ..crypto.token cimport take_identity
from ..events.result cimport Result
from ..redis.commands cimport Store
from ..redis.keys cimport REQUEST_KEY, Key, hashed_key, profile_key
from ..redis.replies cimport cursor_in, is_error
from ..signals.fields cimport HARDWARE
from .arrivals cimport arrivals_key, build_arrival, bursts_in
from .changes cimport report_changes
from .ids cimport UNBIASED_BYTES, character_of
from .listing cimport enter_buckets
from .lookalikes cimport relate_lookalikes
from .machines cimport follow_machine, is_computer, machines_key, relate_machine
from .profile cimport COUNTERS, LISTING, Profile, build_hset
from .relations cimport BROUGHT_TOKEN, COPIED_TOKEN, Relations
from .reservations cimport (
    IF_ALONE, IF_FIRST, INSIST, Attempt, build_reservation, drop_reservations, remember_request,
)
from .resolution cimport REQUEST_IS_WHOLE, Resolver
from .search cimport SEARCH_ENDED, Search, begin_search
from .site cimport Site
from .storages cimport began_with, has_begun_lineage
from .update cimport Update, lifetime_s

from ..base.errors import unavailable

cdef enum:  # the tags of replies
    RESERVED_ALONE, RESERVED_FIRST, WINNER_CHECKED, WRITTEN, ARRIVED

cdef enum:
    RACE_CONFIDENCE = 9900  # the same signals from the same address within the reservation's window


cdef int begin_first_contact(Resolution resolution) except -1:
    resolution.caller.admit_search()
    if resolution.offline:
        raise unavailable("this host has lost touch with the profile store")
    cdef FirstContact contact = FirstContact.__new__(FirstContact)
    contact.resolution, contact.site, resolution.resolver = resolution, resolution.site, contact
    contact.search = resolution.search = begin_search(resolution.site, &resolution.visit, contact)
    return contact.search.read()


cdef Identity identity_in(object reply) except *:
    cdef Cursor cursor = cursor_in(reply)
    return take_identity(&cursor)


@cython.final
@cython.no_gc
cdef class FirstContact(Resolver):
    cdef Site site
    cdef Search search
    cdef int request, arrivals, machines  # the positions of their keys in the search; 0 if they are not read
    cdef Identity winner  # of the race for the reservation
    cdef Profile profile  # as it was written
    cdef int writes  # that have yet to be answered
    cdef bint has_failed

    cdef int advance(self, int tag, object reply) except -1:
        if tag == REQUEST_IS_WHOLE:
            return self._read_rest()
        if tag == SEARCH_ENDED:
            if reply is not None:
                raise reply
            return self._decide()
        if tag in (WRITTEN, ARRIVED):
            return self._count_write(tag, reply)
        if is_error(reply):
            raise unavailable("the profile store is unavailable")
        return self._settle_reservation(tag, reply)

    cdef int end(self) except -1:
        self.resolution = self.search.waiter = None
        return 0

    cdef int _read_rest(self) except -1:
        cdef Resolution resolution = self.resolution
        cdef Search search = self.search
        search.add_other_buckets()
        if resolution.request:
            self.request = search.add_key(hashed_key(REQUEST_KEY, self.site.id, resolution.contact()))
            self.arrivals = search.add_key(arrivals_key(self.site, &resolution.visit))
        if resolution.normalizer is not None and is_computer(&resolution.visit):
            self.machines = search.add_key(machines_key(self.site, resolution.visit.hashes.subscriber))
        search.read()
        return search.resume()

    cdef int _decide(self) except -1:
        """And offers the decision to any request that is racing this one."""
        cdef Resolution resolution = self.resolution
        cdef Result result = resolution.result
        cdef Identity original
        record = self.search.strings[self.request] if self.request else None
        if is_error(record):
            raise unavailable("the profile store is unavailable")
        if record is not None:
            original = identity_in(record)
            if not self.site.erased.holds(self.site.id, &original.visitor):
                return self._follow(original, True)
        if self.search.is_match():
            self._take_match(&self.search.best.profile)
        else:
            self._make_visitor()
        resolution.identity.joined = <Match>result.match
        resolution.begin_lineage(not result.replayed)
        resolution.needs_token = True
        self._relate()
        return resolution.finish() if result.replayed else self._reserve(IF_ALONE, RESERVED_ALONE)

    cdef int _take_match(self, const Profile* matched) except -1:
        cdef Resolution resolution = self.resolution
        cdef Identity* identity = &resolution.identity
        report_changes(&resolution.visit.hashes, matched, resolution.result)
        identity.visitor, identity.first_seen_ms = matched.visitor, matched.first_seen_ms
        identity.confidence = <uint16_t>(CERTAIN * self.search.probability + 0.5)
        is_same_hardware = matched.traits.tier[<int>HARDWARE] == resolution.visit.hashes.traits.tier[<int>HARDWARE]
        resolution.set_match(HARDWARE_MATCH if is_same_hardware else SOFTWARE_MATCH, identity.confidence)
        resolution.result.replayed = has_begun_lineage(matched, resolution.contact(), resolution.request)
        return 0

    cdef int _make_visitor(self) except -1:
        cdef Resolution resolution = self.resolution
        cdef Identity* identity = &resolution.identity
        cdef int i
        if not self.site.store.has_room():
            raise unavailable("the profile store has no room for new visitors")
        for i in range(VISITOR_BYTES):
            identity.visitor.text[i] = 255
            while identity.visitor.text[i] >= UNBIASED_BYTES:
                resolution.caller.draw(&identity.visitor.text[i], 1)
            identity.visitor.text[i] = character_of(identity.visitor.text[i])
        identity.first_seen_ms, identity.confidence = resolution.visit.now_ms, CERTAIN
        resolution.set_match(NEW_MATCH, <uint16_t>(CERTAIN * (1 - self.search.probability) + 0.5))
        resolution.result.replayed = False
        return 0

    cdef int _relate(self) except -1:
        cdef Resolution resolution = self.resolution
        cdef Relations relations = resolution.own_relations()
        if resolution.is_token_copied:
            relations.add(&resolution.token.identity.visitor, COPIED_TOKEN, BROUGHT_TOKEN)
        if self.machines:
            resolution.visit.machines = relate_machine(
                relations, resolution.normalizer, &resolution.visit, &resolution.identity.visitor,
                self.search.strings[self.machines],
            )
        if resolution.result.match == NEW_MATCH:
            return relate_lookalikes(relations, self.search)
        return relations.load(self.search.profiles[self.search.best.position])

    cdef int _reserve(self, Attempt attempt, int tag) except -1:
        build_reservation(self.site.store, self.site.id, &self.resolution.visit, &self.resolution.identity, attempt)
        return self.site.store.write(self, tag)

    cdef int _settle_reservation(self, int tag, object reply) except -1:
        """With other reservations there, it takes up to two more replies: the winner, and whether that is erased."""
        cdef Key key
        if tag == RESERVED_ALONE and reply is None:
            return self._reserve(IF_FIRST, RESERVED_FIRST)
        if tag == RESERVED_FIRST and reply is not None:
            self.winner = identity_in(reply)
            key = profile_key(self.site.id, &self.winner.visitor)
            self.site.store.begin("HEXISTS", &key, 1)
            self.site.store.word("x")
            return self.site.store.read(self, WINNER_CHECKED)
        if tag == WINNER_CHECKED:
            if not reply and not self.site.erased.holds(self.site.id, &self.winner.visitor):
                return self._follow(self.winner, began_with(self.winner.lineage, self.resolution.contact()))
            self.writes += 1
            self._reserve(INSIST, WRITTEN)
        return self._write_new_visitor() if self.resolution.result.match == NEW_MATCH else self._write_match()

    cdef int _follow(self, Identity identity, bint replayed) except -1:
        """Takes the visitor, but never the storage, of the request that this one copies or lost the race to.

        That one writes the profile.
        """
        cdef Resolution resolution = self.resolution
        cdef Result result = resolution.result
        if memcmp(identity.visitor.text, resolution.identity.visitor.text, VISITOR_BYTES):
            result.last_seen_at = result.agreed = result.changed = 0
            resolution.search = None
            if identity.joined != NEW_MATCH or result.match != NEW_MATCH:  # or else both found the same relations
                resolution.relations = None
        if identity.joined == NEW_MATCH:
            identity.joined = HARDWARE_MATCH
            identity.confidence = RACE_CONFIDENCE
            result.last_seen_at = result.last_seen_at or identity.first_seen_ms
        identity.lineage = resolution.identity.lineage
        resolution.identity = identity
        resolution.set_match(identity.joined, identity.confidence)
        result.replayed, resolution.needs_token = replayed, True
        if replayed:
            resolution.begin_lineage(False)
            return resolution.finish()
        return self._finish()

    cdef int _write_match(self) except -1:
        cdef const Profile* before = &self.search.best.profile
        self.profile = before[0]
        cdef Update update = self.resolution.update(&self.profile, False)
        self._write_profile(update.parts & ~LISTING)
        self.writes += self.resolution.spread(&update, before, &self.profile, self, WRITTEN)
        return 0

    cdef int _write_new_visitor(self) except -1:
        """Nobody else knows the ID yet, so the profile and its buckets can be written in one round."""
        cdef Resolution resolution = self.resolution
        cdef Profile* profile = &self.profile
        memset(profile, 0, sizeof(Profile))
        cdef Update update = resolution.update(profile, False)
        if self.arrivals:
            self._arrive(self.search.strings[self.arrivals] is None)
        enter_buckets(self.site, &resolution.visit, profile, &update, None)
        self._write_profile(update.parts)
        resolution.relations.save(&profile.visitor, False)
        return follow_machine(self.site, resolution.normalizer, &resolution.visit, &update, profile, profile)

    cdef int _write_profile(self, int parts) except -1:
        cdef Store store = self.site.store
        cdef Key key = profile_key(self.site.id, &self.profile.visitor)
        self.writes += 1
        build_hset(store, &key, &self.profile, parts, 0)
        store.write(self, WRITTEN)
        return store.expire(&key, lifetime_s(self.site))

    cdef int _arrive(self, bint is_first) except -1:
        self.writes += 1
        build_arrival(self.site, &self.resolution.visit, is_first)
        return self.site.store.write(self, ARRIVED)

    cdef int _count_write(self, int tag, object reply) except -1:
        cdef Resolution resolution = self.resolution
        self.writes -= 1
        if tag == WRITTEN:
            self.has_failed |= is_error(reply)
        elif reply is None:
            self._arrive(False)
        else:
            resolution.result.bursts = self.profile.activity.bursts = bursts_in(reply, &resolution.visit)
            if resolution.result.bursts:  # in the new profile too, or its next visit would look clean
                self._write_profile(COUNTERS)
        if self.writes:
            return 0
        if self.has_failed:
            drop_reservations(self.site.store, self.site.id, &resolution.visit)  # or a retry would adopt the ID
            raise unavailable("the profile store is unavailable")
        return self._finish()

    cdef int _finish(self) except -1:
        remember_request(self.site.store, self.site.id, self.resolution.contact(), &self.resolution.identity)
        return self.resolution.finish()
