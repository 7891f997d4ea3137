"""A visit whose token says who it is.

    HGETALL ─► the result, and an HSET that nobody waits for
            ├► the result after a relisting, if the visitor's buckets change
            ├► the same again under a new ID, if the storage has been split from its visitor
            ├► a search, if the visitor is erased or the token has been copied to another machine
            └► a refusal, if the storage is revoked
"""

cimport cython
from libc.stdint cimport uint16_t, uint64_t

from ..base.system cimport DAY_MS
from ..base.visitor cimport NEW_MATCH, TOKEN_MATCH, Identity
from ..crypto.token cimport HARDWARE_MARKS
from ..events.result cimport Result
from ..redis.commands cimport Store
from ..redis.keys cimport Key, profile_key
from ..redis.replies cimport is_error
from .changes cimport is_other_machine, report_changes
from .first_contact cimport begin_first_contact
from .profile cimport ERASED, LISTING, PRESENT, TOO_NEW, Profile, State, build_hset, decode_profile, read_profile
from .receipts cimport FRESH, SEEN, Freshness, Receipts
from .relations cimport has_relations
from .reservations cimport INSIST, build_reservation
from .resolution cimport REQUEST_IS_WHOLE, Resolver
from .site cimport Site
from .splits cimport identity_after_split, is_due_to_leave, queue_pairs, relate_to_former, was_split_on_request
from .storages cimport began_with, has_begun_lineage, is_revoked
from .update cimport Update, lifetime_s
from .visitor_limit cimport PERMIT_IS_FREE, release_permit, take_early_permit, take_permit

from ..base.errors import Refusal, unavailable

cdef enum:  # the tags of replies
    PROFILE, WRITTEN, RELISTED, RESERVED

cdef Receipts receipts = Receipts()


cdef int begin_token_visit(Resolution resolution) except -1:
    cdef TokenVisit visit = TokenVisit.__new__(TokenVisit)
    visit.resolution, visit.site, resolution.resolver = resolution, resolution.site, visit
    visit.key = profile_key(resolution.site.id, &resolution.token.identity.visitor)
    visit.permit = NULL if resolution.offline else take_early_permit(&visit.key)
    return visit.read() if visit.permit != NULL else 0


@cython.final
@cython.no_gc
cdef class TokenVisit(Resolver):
    cdef Site site
    cdef Key key
    cdef uint16_t* permit  # see visitor_limit.pyx; NULL while it has none
    cdef object pairs  # the reply to HGETALL; None until it has come
    cdef bint is_whole
    cdef bint has_split  # the token's identity has become that of its storage's new visitor

    cdef int on_reply(self, int tag, object reply) except -1:
        if tag != WRITTEN:
            return Resolver.on_reply(self, tag, reply)
        # If more than the receipt is new, the hash may have been deleted meanwhile, and this has recreated part of it.
        return self.site.store.expire(&self.key, lifetime_s(self.site)) if type(reply) is int and reply != 1 else 0

    cdef int advance(self, int tag, object reply) except -1:
        if tag == RELISTED:
            self.resolution.result.degraded |= is_error(reply)
            return self.resolution.finish()
        if tag == RESERVED:
            if is_error(reply):
                raise unavailable("the profile store is unavailable")
            raise Refusal(401, "token_invalid", "the token was revoked; start afresh")
        if tag == PROFILE:
            self.pairs = reply
        self.is_whole |= tag == REQUEST_IS_WHOLE
        if self.permit == NULL and not self.resolution.offline and tag in (REQUEST_IS_WHOLE, PERMIT_IS_FREE):
            self.permit = take_permit(&self.key, self)
            return self.read() if self.permit != NULL else 0
        return self._use_token() if self.is_whole and (tag == PROFILE or self._is_answered()) else 0

    cdef int end(self) except -1:
        cdef uint16_t* permit = self.permit
        self.resolution, self.permit = None, NULL
        return 0 if permit == NULL else release_permit(permit)

    cdef inline bint _is_answered(self) noexcept:
        return self.pairs is not None or self.resolution.offline

    cdef int read(self) except -1:
        return read_profile(self.site.store, self.site.id, &self.resolution.token.identity.visitor, self, PROFILE)

    cdef int _use_token(self) except -1:
        cdef Resolution resolution = self.resolution
        cdef Result result = resolution.result
        cdef Identity* identity = &resolution.token.identity
        cdef Profile profile
        cdef bint is_unread = resolution.offline or is_error(self.pairs)
        cdef State state = TOO_NEW if is_unread else decode_profile(self.pairs, &identity.visitor, &profile)
        cdef bint is_split = was_split_on_request(self.site, identity)
        if state == ERASED or is_split and self.site.erased.holds(self.site.id, &identity.visitor):
            return self._split(False) if is_split else self._search_instead()
        if self.has_split and state == PRESENT:
            identity.first_seen_ms = profile.first_seen_ms
        resolution.identity = identity[0]
        result.split = self.has_split and state != PRESENT
        resolution.set_match(NEW_MATCH if result.split else TOKEN_MATCH, identity.confidence)
        result.replayed = resolution.is_repeat
        result.degraded = state == TOO_NEW or not self.site.store.is_writable(&self.key)
        if state != TOO_NEW:
            report_changes(&resolution.visit.hashes, &profile, result)
            result.replayed |= self._is_replay(&profile)
        if is_split and not result.replayed:
            return self._split(False)
        if state == PRESENT and not result.replayed:
            resolution.is_token_copied = is_other_machine(&resolution.visit.hashes, &resolution.token, &profile, result)
            if resolution.is_token_copied:
                return self._search_instead()
            if is_due_to_leave(self.site, self.pairs, &profile, &resolution.identity):
                return self._split(True)
        if state == PRESENT and has_relations(self.pairs):
            resolution.own_relations().load(self.pairs)
        self._compare_token()
        return resolution.finish() if result.replayed else self._accept(NULL if state == TOO_NEW else &profile)

    cdef bint _is_replay(self, const Profile* profile) except -1:
        cdef Resolution resolution = self.resolution
        cdef uint64_t contact = resolution.contact() if resolution.is_first_contact else 0
        if resolution.is_first_contact and (
            began_with(resolution.identity.lineage, contact) or has_begun_lineage(profile, contact, resolution.request)
        ):
            return True
        receipts.load(self.pairs, profile, resolution.identity.lineage)
        cdef Freshness freshness = receipts.judge(resolution.visit.stamp)
        if freshness != SEEN and resolution.is_first_contact and receipts.was_clock_set_back(
            resolution.visit.stamp.client_ms, resolution.visit.now_ms, resolution.identity.first_seen_ms
        ):
            resolution.begin_lineage(False)
            receipts.load(self.pairs, profile, resolution.identity.lineage)
            freshness = receipts.judge(resolution.visit.stamp)
        return freshness != FRESH

    cdef void _compare_token(self) noexcept:
        """It is renewed daily, and when the hardware has changed. An unknown mark leaves the token's alone."""
        cdef Resolution resolution = self.resolution
        cdef uint16_t* hardware = &resolution.visit.hashes.hardware[0]
        cdef int i
        resolution.needs_token = self.has_split or resolution.visit.now_ms - resolution.token.issued_ms >= DAY_MS
        for i in range(HARDWARE_MARKS):
            hardware[i] = hardware[i] or resolution.token.hardware[i]
            resolution.needs_token |= hardware[i] != resolution.token.hardware[i]

    cdef int _accept(self, Profile* profile) except -1:
        """`profile` is NULL if it could not be read."""
        cdef Resolution resolution = self.resolution
        cdef bint must_leave = is_revoked(self.site, resolution.identity.lineage)
        if must_leave and resolution.is_first_contact:  # it has brought a new key
            must_leave = False
            resolution.begin_lineage(False)
            if profile != NULL:
                receipts.load(self.pairs, profile, resolution.identity.lineage)
        # Unless the first contact that follows could be refused too.
        cdef bint is_refused = must_leave and not resolution.result.degraded and self.site.store.has_room()
        cdef bint is_relisting = profile != NULL and self._write(profile, is_refused)
        if is_refused:  # only a first contact gives a browser a new key; the reservation leads it to the same visitor
            build_reservation(self.site.store, self.site.id, &resolution.visit, &resolution.identity, INSIST)
            return self.site.store.write(self, RESERVED)
        resolution.needs_token &= not must_leave
        return 0 if is_relisting else resolution.finish()

    cdef bint _write(self, Profile* profile, bint is_refused) except -1:
        """The receipts are loaded. Returns whether the visitor's buckets change."""
        cdef Resolution resolution = self.resolution
        cdef Store store = self.site.store
        cdef Profile before = profile[0]
        cdef Update update = resolution.update(profile, True)
        build_hset(store, &self.key, profile, update.parts & ~LISTING, 1)
        receipts.add_to_hset(store, resolution.visit.stamp)
        store.write(self, WRITTEN)
        receipts.delete_spent(store, &self.key)
        if update.renew or store.is_moving:
            store.expire(&self.key, lifetime_s(self.site))
        return resolution.spread(&update, &before, profile, None if is_refused else self, RELISTED)

    cdef int _search_instead(self) except -1:
        cdef Resolution resolution = self.resolution
        cdef Result result = resolution.result
        result.last_seen_at = result.agreed = result.changed = result.degraded = result.split = 0
        resolution.relations = None
        self.end()
        begin_first_contact(resolution)
        return resolution.resolver.on_reply(REQUEST_IS_WHOLE, None)

    cdef int _split(self, bint is_twin) except -1:
        """The visit starts again, with the storage's new ID."""
        cdef Resolution resolution = self.resolution
        cdef Identity* identity = &resolution.token.identity
        cdef Identity former = identity[0]
        identity[0] = identity_after_split(self.site, &former, resolution.visit.now_ms)
        self.has_split, resolution.relations = True, None
        if is_twin:
            relate_to_former(resolution.own_relations(), self.pairs, &former)
            queue_pairs(self.site, &former, identity)
        if self.site.erased.holds(self.site.id, &identity.visitor):
            return self._search_instead()
        self.key, self.pairs = profile_key(self.site.id, &identity.visitor), None
        return self._use_token() if resolution.offline else self.read()
