"""Stage 4: which visitor this is. A state machine with no I/O: commands go to a Store and replies come back.

    with a token      READ_OWN_PROFILE ─► the result, and a write that nobody waits for
                                       └► RELIST ─► the result, if the visitor's buckets change
                                       └► REVOKE ─► a refusal, if the storage is revoked
    without one       READ_BUCKETS ─► READ_CANDIDATES ─► RESERVE ─► WRITE ─► the result

The first read of either path leaves in `begin`, while the rest of the request may still be on the wire.
"""

cimport cython
from libc.string cimport memcmp, memset

from ..base.bits cimport popcount
from ..base.buffer cimport Cursor
from ..base.limits cimport BUCKET_VISITORS
from ..base.system cimport DAY_MS
from ..base.visitor cimport CERTAIN, HARDWARE_MATCH, NEW_MATCH, SOFTWARE_MATCH, TOKEN_MATCH, VISITOR_BYTES
from ..crypto.token cimport HARDWARE_MARKS, take_identity
from ..redis.commands cimport Store
from ..redis.keys cimport REQUEST_KEY, hashed_key, profile_key
from ..redis.replies cimport cursor_in, is_error
from ..signals.fields cimport HARDWARE
from ..signals.hashing cimport HARDWARE_INDEX, INDEXES, NETWORK_INDEX, is_other_hardware
from .activity cimport update_activity
from .aliases cimport add_aliases
from .arrivals cimport build_arrival, bursts_in
from .buckets cimport CENSUS_BUCKET, read_bucket
from .changes cimport is_other_machine, report_changes
from .ids cimport UNBIASED_BYTES, character_of
from .listing cimport enter_buckets, relisting_for
from .lookalikes cimport relate_lookalikes
from .machines cimport follow_machine, is_computer, read_machines, relate_machine
from .profile cimport (
    ACTIVITY, ERASED, HISTORY, NETWORKS, PRESENT, TOO_NEW, State, build_hset, decode_profile,
)
from .receipts cimport FRESH, SEEN, Freshness, Receipts
from .relations cimport BROUGHT_TOKEN, COPIED_TOKEN, has_relations, relations_for
from .reservations cimport IF_ALONE, IF_FIRST, INSIST, build_reservation, drop_reservations, remember_request
from .splits cimport (
    identity_after_split, is_due_to_leave, mark_later_twin, queue_pairs, relate_to_former, was_split_on_request,
)
from .storages cimport began_with, has_begun_lineage, hash_contact, is_revoked, is_within_window
from .update cimport Update, lifetime_s, update_profile
from .verdicts cimport push_verdict, tend_verdicts
from .visitor_limit cimport PERMIT_IS_FREE, release_permit, take_early_permit, take_permit

from ..base.errors import Refusal, unavailable

cdef enum:
    UNAWAITED_WRITE = -1
    ARRIVAL = -3
    VERDICT = -4
    MACHINES = -5
    RACE_CONFIDENCE = 9900  # the same signals from the same address within the reservation's window

cdef Receipts receipts = Receipts()


cdef Resolution resolution_for(Caller caller, Site site, Result result):
    cdef Resolution resolution = Resolution.__new__(Resolution)
    resolution.caller = caller
    resolution.site = site
    resolution.result = result
    return resolution


@cython.final
@cython.no_gc
cdef class Resolution(Waiter):
    cdef int begin(self) except -1:
        """Call once the hardware tier is hashed."""
        cdef Site site = self.site
        cdef Identity* identity = &self.token.identity
        self.is_token_copied = self.has_token and is_other_hardware(
            self.token.hardware, self.visit.hashes.hardware, self.visit.hashes.former_model
        )
        if not self.has_token or self.is_token_copied or (
            site.erased.holds(site.id, &identity.visitor) and not was_split_on_request(site, identity)
        ):
            return self._begin_search()
        self._await(READ_OWN_PROFILE)
        self.key = profile_key(self.site.id, &self.token.identity.visitor)
        self.permit = NULL if self.offline else take_early_permit(&self.key)
        return self._read_own_profile() if self.permit != NULL else 0

    cdef int complete(self) except -1:
        """Call once everything is hashed. The caller then gets exactly one of `on_resolved` and `on_failure`."""
        self.whole = True
        self.is_repeat = self.caller.is_repeat()
        if self.step == READ_BUCKETS:
            self._read_other_buckets()
        elif self.permit == NULL and not self.offline:
            return self._await_permit()
        return self._advance()

    cdef Caller abandon(self):
        """Ends the work and lets go of the caller, so that the two are no cycle of references."""
        cdef uint16_t* permit = self.permit
        caller, self.caller, self.step, self.permit = self.caller, None, DONE, NULL
        if permit != NULL:
            release_permit(permit)
        return caller

    cdef void renew_token(self) noexcept:
        """Makes `token` the one that the result earns. Its key stays."""
        self.token.site = self.site.id
        self.token.identity = self.identity
        self.token.issued_ms = self.visit.now_ms
        self.token.hardware = self.visit.hashes.hardware

    cdef int keep_verdict(self, const Address* address) except -1:
        """Call once the result is whole, and before its answer is sent."""
        return 0 if self.offline else push_verdict(self.site, self.result, address, self, VERDICT)

    cdef int on_reply(self, int tag, object reply) except -1:
        if tag == VERDICT:
            return tend_verdicts(self.site, self.result, reply)
        if tag == PERMIT_IS_FREE:
            return 0 if self.step == DONE else self._await_permit()
        if tag == UNAWAITED_WRITE:
            # More new fields than expected: the hash was deleted meanwhile, and this write has recreated part of it.
            return self._expire() if type(reply) is int and reply > self.fields_added else 0
        if tag == ARRIVAL:
            self._note_bursts(reply)
        elif tag == MACHINES:
            self.machines = reply
        else:
            self.replies[tag] = reply
        self.awaited -= 1
        return self._advance()

    cdef int _await(self, Step step) except -1:
        self.step = step
        self.replies = []
        return 0

    cdef int _expect(self) except -1:
        """The tag for one more reply that this step needs."""
        self.awaited += 1
        self.replies.append(None)
        return len(self.replies) - 1

    cdef int _advance(self) except -1:
        cdef Caller caller = self.caller
        try:
            while self.whole and not self.awaited and self.step != DONE:
                if self.step == READ_OWN_PROFILE:
                    self._use_token()
                    continue
                if self.step == RELIST:
                    self.result.degraded |= is_error(self.replies[0])
                    return self._finish()
                for reply in self.replies:
                    if is_error(reply):
                        if self.step == WRITE:  # or a retry would adopt an ID that has no profile
                            drop_reservations(self.site.store, self.site.id, &self.visit)
                        raise unavailable("the profile store is unavailable")
                if self.step == READ_BUCKETS:
                    self._read_candidates()
                elif self.step == READ_CANDIDATES:
                    self._reserve()
                elif self.step == RESERVE:
                    self._settle_reservation()
                elif self.step == REVOKE:
                    raise Refusal(401, "token_invalid", "the token was revoked; start afresh")
                else:
                    remember_request(self.site.store, self.site.id, self._contact(), &self.identity)
                    self._finish()
        except Exception as error:
            caller.on_failure(error)
            self.abandon()
        return 0

    cdef int _read_own_profile(self) except -1:
        self.site.store.begin("HGETALL", &self.key, 0)
        return self.site.store.read(self, self._expect())

    cdef int _await_permit(self) except -1:
        self.permit = take_permit(&self.key, self)
        return self._read_own_profile() if self.permit != NULL else 0

    cdef int _use_token(self) except -1:
        cdef Result result = self.result
        cdef Profile profile
        cdef bint unread = self.offline or is_error(self.replies[0])
        cdef State state = TOO_NEW if unread else decode_profile(self.replies[0], &profile)
        cdef int i
        cdef bint is_split = was_split_on_request(self.site, &self.token.identity)
        if state == ERASED or is_split and self.site.erased.holds(self.site.id, &self.token.identity.visitor):
            return self._split(False) if is_split else self._search_instead()
        if self.has_split and state == PRESENT:
            self.token.identity.first_seen_ms = profile.first_seen_ms
        self.identity = self.token.identity
        self._set_match(TOKEN_MATCH, self.identity.confidence)
        result.replayed = self.is_repeat
        result.degraded = state == TOO_NEW or not self.site.store.is_writable(&self.key)
        if state != TOO_NEW:
            report_changes(&self.visit.hashes, &profile, result)
            result.replayed |= self._is_replay(&profile)
        if is_split and not result.replayed:
            return self._split(False)
        if state == PRESENT and not result.replayed:
            self.is_token_copied = is_other_machine(&self.visit.hashes, &self.token, &profile, result)
            if self.is_token_copied:
                return self._search_instead()
            if is_due_to_leave(self.site, self.replies[0], &profile, &self.identity):
                return self._split(True)
        self.needs_token = self.has_split or self.visit.now_ms - self.token.issued_ms >= DAY_MS
        for i in range(HARDWARE_MARKS):
            if self.visit.hashes.hardware[i] and self.visit.hashes.hardware[i] != self.token.hardware[i]:
                self.needs_token = True
            else:
                self.visit.hashes.hardware[i] = self.token.hardware[i]
        if state == PRESENT and has_relations(self.replies[0]):
            self._relations().load(self.replies[0])
        cdef bint must_leave = not result.replayed and is_revoked(self.site, self.identity.lineage)
        if must_leave and self.is_first_contact:  # it has brought a new key
            self._begin_lineage(False)
            if state != TOO_NEW:
                receipts.load(self.replies[0], &profile, self.identity.lineage)
            must_leave = False
        if state != TOO_NEW and not result.replayed:
            self._write(&profile, True)
        if must_leave:
            if not result.degraded and self.site.store.has_room():  # or else the first contact could be refused too
                return self._refuse_token()
            self.needs_token = False
        return 0 if self.step == RELIST else self._finish()

    cdef int _refuse_token(self) except -1:
        """Only a first contact gives a browser a new key. The reservation leads that one to the same visitor."""
        self.step = REVOKE
        return self._put_reservation(INSIST)

    cdef uint64_t _contact(self) except? 0:
        return hash_contact(self.site, &self.token.key, self.request)

    cdef int _begin_lineage(self, bint is_recorded) except -1:
        """See storages.pyx. `is_recorded` says that Redis had no record of this request, and will get one."""
        cdef uint64_t contact = self._contact()
        self.identity.lineage = contact
        if not contact:
            self.caller.draw(&self.identity.lineage, 8)
        elif not is_recorded or self.is_repeat or not is_within_window(&self.visit):
            self.caller.draw(<char*>&self.identity.lineage + 4, 4)
        return 0

    cdef bint _is_replay(self, const Profile* profile) except -1:
        if self.is_first_contact and (
            began_with(self.identity.lineage, self._contact())
            or has_begun_lineage(profile, self._contact(), self.request)
        ):
            return True
        receipts.load(self.replies[0], profile, self.identity.lineage)
        cdef Freshness freshness = receipts.judge(self.visit.stamp)
        if freshness != SEEN and self.is_first_contact and receipts.was_clock_set_back(
            self.visit.stamp.client_ms, self.visit.now_ms, self.identity.first_seen_ms
        ):
            self._begin_lineage(False)
            receipts.load(self.replies[0], profile, self.identity.lineage)
            freshness = receipts.judge(self.visit.stamp)
        return freshness != FRESH

    cdef int _search_instead(self) except -1:
        self.result.last_seen_at = self.result.agreed = self.result.changed = self.result.degraded = 0
        self.relations = None
        self._begin_search()
        return self._read_other_buckets()

    cdef int _split(self, bint is_twin) except -1:
        """The visit starts again, with the storage's new ID."""
        cdef Identity former = self.token.identity
        self.token.identity = identity_after_split(self.site, &former, self.visit.now_ms)
        self.has_split, self.relations = True, None
        if is_twin:
            relate_to_former(self._relations(), self.replies[0], &former)
            queue_pairs(self.site, &former, &self.token.identity)
        if self.site.erased.holds(self.site.id, &self.token.identity.visitor):
            return self._search_instead()
        self._await(READ_OWN_PROFILE)
        self.key = profile_key(self.site.id, &self.token.identity.visitor)
        return 0 if self.offline else self._read_own_profile()

    cdef int _begin_search(self) except -1:
        self.caller.admit_search()
        if self.offline:
            raise unavailable("this host has lost touch with the profile store")
        self.search = Search.__new__(Search)
        self.search.site = self.site
        self._await(READ_BUCKETS)
        cdef uint64_t bucket = self.visit.hashes.bucket[<int>HARDWARE_INDEX]
        return read_bucket(self.site.store, self.site.id, bucket, self, self._expect())

    cdef int _read_other_buckets(self) except -1:
        """The replies are then: a bucket per index, this request's record, a young site's census, the aliases."""
        cdef Store store = self.site.store
        cdef int index
        for index in range(HARDWARE_INDEX + 1, <int>INDEXES):
            read_bucket(store, self.site.id, self.visit.hashes.bucket[index], self, self._expect())
        if self.request:
            self.key = hashed_key(REQUEST_KEY, self.site.id, self._contact())
            store.begin("GET", &self.key, 0)
            store.read(self, self._expect())
        else:
            self.replies.append(None)
        if not self.site.is_grown:
            read_bucket(store, self.site.id, CENSUS_BUCKET, self, self._expect())
        else:
            self.replies.append(None)
        for index in range(self.visit.hashes.alias_count):
            read_bucket(store, self.site.id, self.visit.hashes.aliases[index].bucket, self, self._expect())
        if self.normalizer is not None and is_computer(&self.visit):
            self.awaited += 1
            read_machines(self.site, &self.visit, self, MACHINES)
        return 0

    cdef int _read_candidates(self) except -1:
        cdef Search search = self.search
        cdef Store store = self.site.store
        cdef Cursor cursor
        cdef Identity earlier
        cdef int i
        if self.replies[<int>INDEXES] is not None:
            cursor = cursor_in(self.replies[<int>INDEXES])
            earlier = take_identity(&cursor)
            if not self.site.erased.holds(self.site.id, &earlier.visitor):
                return self._follow(earlier, True)
        search.observation.hashes = &self.visit.hashes
        search.observation.now_ms = self.visit.now_ms
        for i in range(<int>INDEXES):
            search.add_bucket(i, self.replies[i])
            self.visit.roomy |= (2 * search.observation.counts[i] < BUCKET_VISITORS) << i
        add_aliases(&self.visit.hashes, self.replies, &search.shortlist, search.observation.counts)
        search.add_census(self.replies[INDEXES + 1])
        search.shorten()
        self._await(READ_CANDIDATES)
        for i in range(search.shortlist.size):
            self.key = profile_key(self.site.id, &search.shortlist.entries[i].visitor)
            store.begin("HGETALL", &self.key, 0)
            store.read(self, self._expect())
        return 0

    cdef VisitorId _new_visitor(self) except *:
        cdef VisitorId visitor
        cdef int i
        for i in range(VISITOR_BYTES):
            visitor.text[i] = 255
            while visitor.text[i] >= UNBIASED_BYTES:
                self.caller.draw(&visitor.text[i], 1)
            visitor.text[i] = character_of(visitor.text[i])
        return visitor

    cdef int _reserve(self) except -1:
        """Decides, and offers the decision to any request that is racing this one."""
        cdef Search search = self.search
        cdef Result result = self.result
        cdef Identity* identity = &self.identity
        cdef const Profile* matched = NULL
        for position, reply in enumerate(self.replies):
            search.add_profile(position, reply)
        search.judge()
        if search.is_match():
            matched = &search.best.profile
            report_changes(&self.visit.hashes, matched, result)
            identity.visitor, identity.first_seen_ms = matched.visitor, matched.first_seen_ms
            identity.confidence = <uint16_t>(CERTAIN * search.probability + 0.5)
            is_same_hardware = matched.traits.tier[<int>HARDWARE] == self.visit.hashes.traits.tier[<int>HARDWARE]
            self._set_match(HARDWARE_MATCH if is_same_hardware else SOFTWARE_MATCH, identity.confidence)
        elif self.site.store.has_room():
            identity.visitor, identity.first_seen_ms = self._new_visitor(), self.visit.now_ms
            identity.confidence = CERTAIN
            self._set_match(NEW_MATCH, <uint16_t>(CERTAIN * (1 - search.probability) + 0.5))
        else:
            raise unavailable("the profile store has no room for new visitors")
        identity.joined = <Match>result.match
        result.replayed = matched != NULL and has_begun_lineage(matched, self._contact(), self.request)
        self._begin_lineage(not result.replayed)
        self.needs_token = True
        self._relate()
        if result.replayed:
            return self._finish()
        self._await(RESERVE)
        return self._put_reservation(IF_ALONE)

    cdef int _put_reservation(self, Attempt attempt) except -1:
        build_reservation(self.site.store, self.site.id, &self.visit, &self.identity, attempt)
        return self.site.store.write(self, self._expect())

    cdef int _settle_reservation(self) except -1:
        """With other reservations there, it takes up to two more replies: the winner, and whether that is erased."""
        cdef Store store = self.site.store
        cdef Cursor cursor
        cdef Identity winner
        if self.replies[0] is None and len(self.replies) == 1:
            return self._put_reservation(IF_FIRST)
        cdef bint lost = len(self.replies) > 1 and self.replies[1] is not None
        if lost:
            cursor = cursor_in(self.replies[1])
            winner = take_identity(&cursor)
            if len(self.replies) == 2:
                self.key = profile_key(self.site.id, &winner.visitor)
                store.begin("HEXISTS", &self.key, 1)
                store.word("x")
                return store.read(self, self._expect())
            if not self.replies[2] and not self.site.erased.holds(self.site.id, &winner.visitor):
                return self._follow(winner, began_with(winner.lineage, self._contact()))
        self._await(WRITE)
        if lost:
            self._put_reservation(INSIST)
        if self.result.match == NEW_MATCH:
            return self._write_new_visitor()
        return self._write(&self.search.best.profile, False)

    cdef int _follow(self, Identity identity, bint replayed) except -1:
        """Takes the visitor, but never the storage, of the request that this one copies or lost the race to.

        That one writes the profile.
        """
        cdef Result result = self.result
        if memcmp(identity.visitor.text, self.identity.visitor.text, VISITOR_BYTES):
            result.last_seen_at = result.agreed = result.changed = 0
            self.search = None
            if identity.joined != NEW_MATCH or result.match != NEW_MATCH:  # or else both found the same relations
                self.relations = None
        if identity.joined == NEW_MATCH:
            identity.joined = HARDWARE_MATCH
            identity.confidence = RACE_CONFIDENCE
            result.last_seen_at = result.last_seen_at or identity.first_seen_ms
        identity.lineage = self.identity.lineage
        self.identity = identity
        if replayed:
            self._begin_lineage(False)
        self._set_match(identity.joined, identity.confidence)
        result.replayed = replayed
        self.needs_token = True
        if not replayed:
            remember_request(self.site.store, self.site.id, self._contact(), &self.identity)
        return self._finish()

    cdef int _write_new_visitor(self) except -1:
        """Nobody else knows the ID yet, so the profile and its buckets can be written in one round."""
        cdef Profile profile
        memset(&profile, 0, sizeof(Profile))
        cdef Update update = update_profile(self.site, &profile, &self.visit, &self.identity, False)
        update.fields |= update_activity(&profile, self.result)
        if self.request:
            self.activity = profile.activity
            self.awaited += 1
            build_arrival(self.site, &self.visit)
            self.site.store.write(self, ARRIVAL)
        enter_buckets(self.site, &self.visit, &profile.visitor, &update, None)
        self.key = profile_key(self.site.id, &profile.visitor)
        build_hset(self.site.store, &self.key, &profile, update.fields, 0)
        self.site.store.write(self, self._expect())
        self.relations.save(&profile.visitor, False)
        follow_machine(self.site, self.normalizer, &self.visit, &update, &profile, &profile)
        return self._expire()

    cdef int _note_bursts(self, object reply) except -1:
        """In the new profile too, or its next visit would look clean."""
        cdef Profile profile
        self.result.bursts = self.activity.bursts = bursts_in(reply, &self.visit)
        if not self.activity.bursts:
            return 0
        profile.activity = self.activity
        build_hset(self.site.store, &self.key, &profile, ACTIVITY, 0)
        self.site.store.write(self, self._expect())
        return self._expire()

    cdef int _write(self, Profile* profile, bint by_token) except -1:
        """A token visit's receipts are loaded. It waits only if its buckets change."""
        cdef Store store = self.site.store
        cdef Profile before = profile[0]
        cdef Update update = update_profile(self.site, profile, &self.visit, &self.identity, by_token)
        update.fields |= update_activity(profile, self.result)
        cdef int own_fields = update.fields & ~(HISTORY | NETWORKS)
        self.fields_added = popcount(own_fields & ~profile.fields) + by_token
        self.key = profile_key(self.site.id, &profile.visitor)
        build_hset(store, &self.key, profile, own_fields, by_token)
        if by_token:
            receipts.add_to_hset(store, self.visit.stamp)
            store.write(self, UNAWAITED_WRITE)
            receipts.delete_spent(store, &self.key)
        else:
            store.write(self, self._expect())
        if update.renew or not by_token or store.is_moving:
            self._expire()
        if self.relations is not None:
            self.relations.save(&profile.visitor, update.renew)
        mark_later_twin(self.site, &before, profile, &self.identity)
        follow_machine(self.site, self.normalizer, &self.visit, &update, &before, profile)
        if update.renew or update.entered or update.left[<int>NETWORK_INDEX]:
            if by_token:
                self._await(RELIST)
            relisting_for(self.site, &self.visit, &update, &before, profile).start(self, self._expect())
        elif update.fields != own_fields:
            relisting_for(self.site, &self.visit, &update, &before, profile).start(None, 0)
        return 0

    cdef int _expire(self) except -1:
        self.site.store.begin("EXPIRE", &self.key, 1)
        self.site.store.integer(lifetime_s(self.site))
        return self.site.store.write(None, 0)

    cdef void _set_match(self, Match match, uint16_t confidence) noexcept:
        self.result.match = match
        self.result.confidence = <float>confidence / CERTAIN

    cdef Relations _relations(self):
        if self.relations is None:
            self.relations = relations_for(self.site, self.visit.now_ms)
        return self.relations

    cdef int _relate(self) except -1:
        """After a search."""
        cdef Relations relations = self._relations()
        if self.is_token_copied:
            relations.add(&self.token.identity.visitor, COPIED_TOKEN, BROUGHT_TOKEN)
        if self.machines:
            relate_machine(relations, self.normalizer, &self.visit, &self.identity.visitor, self.machines)
        if self.result.match == NEW_MATCH:
            return relate_lookalikes(relations, self.search, self.replies)
        return relations.load(self.replies[self.search.best.position])

    cdef int _finish(self) except -1:
        cdef Result result = self.result
        result.visitor_id, result.first_seen_at = self.identity.visitor, self.identity.first_seen_ms
        result.lineage, result.joined = self.identity.lineage, self.identity.joined
        if self.search is not None:
            self.search.report(result)
        if self.relations is not None:
            self.relations.report(result)
        self.needs_token &= not result.replayed
        return self.abandon().on_resolved()
