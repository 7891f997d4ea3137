"""Keeps the buckets in step with a profile.

A profile must name every bucket that lists its visitor: that bounds the visitor's keys, and erasure finds them so.
Buckets lie on other nodes, and visits overlap, so a change takes three steps, each after the last has been answered:

    enter the new buckets ─► record them, unless the profile's have changed ─┬─► leave the old ones
                                                                             └─► or, if they have, withdraw
"""

cimport cython
from libc.stdint cimport uint64_t

from ..base.buffer cimport span_of
from ..base.limits cimport PROFILE_LINEAGES, PROFILE_NETWORKS
from ..redis.commands cimport Store
from ..redis.keys cimport BUCKET_KEY, Key, hashed_key, profile_key
from ..signals.hashing cimport INDEXES, NETWORK_INDEX
from .buckets cimport BUCKET, Entry, entry_of, has_entry_in
from .census cimport add_to_census, census_key
from .machines cimport is_computer, leave_address
from .profile cimport decode_listing, decode_profile, encode_listing, has_used
from .records cimport UNKNOWN, Found, add_record, remove_record
from .update cimport lifetime_s

from ..redis.commands import load_script

cdef enum:
    SMALL_POPULATION = 1000

cdef bytes RECORD_LISTING = load_script("tracio._core.identity", "record_listing.lua")


cdef int count_visitor(Site site, const Visit* visit, const Profile* profile) except -1:
    cdef Key key = census_key(site.id)
    if not site.is_grown:
        add_to_census(site.store, site.id, visit.now_ms, lifetime_s(site), visit.has_census)
    if site.census.population < SMALL_POPULATION or profile.visitor.text[0] == c"0":  # one in 62 keeps it alive
        site.store.expire(&key, lifetime_s(site))
    return 0


cdef int enter(
    Site site, const Visit* visit, const Profile* profile, int index, Found found, int count_change, Waiter waiter
) except -1:
    cdef Key key = hashed_key(BUCKET_KEY, site.id, visit.hashes.bucket[index])
    cdef Entry entry = entry_of(profile, index, visit.now_ms)
    return add_record(site.store, &key, &BUCKET, &entry, lifetime_s(site), found, count_change, waiter)


cdef int leave(Site site, const Profile* profile, uint64_t bucket, int count_change) except -1:
    cdef Key key = hashed_key(BUCKET_KEY, site.id, bucket)
    return remove_record(site.store, &key, &BUCKET, &profile.visitor, count_change)


cdef int enter_buckets(
    Site site, const Visit* visit, const Profile* profile, const Update* update, Waiter waiter
) except -1:
    """Returns the number of replies that `waiter` will get, if there is one."""
    cdef int index, written = 0
    if update.is_new:
        count_visitor(site, visit, profile)
    for index in range(<int>INDEXES):
        if update.written >> index & 1:
            enter(site, visit, profile, index, visit.buckets[index], update.entered >> index & 1, waiter)
            written += 1
    return written


@cython.final
@cython.no_gc
cdef class Relisting(Waiter):
    cdef Site site
    cdef Visit visit
    cdef Profile profile
    cdef Update update
    cdef bytes before  # the listing as it was read
    cdef int awaited
    cdef bint is_recording
    cdef Waiter waiter
    cdef int tag

    cdef int on_reply(self, int tag, object reply) except -1:
        cdef uint64_t bucket
        if not self.is_recording:  # a bucket that failed is recorded all the same: naming one too many is harmless
            self.awaited -= 1
            return 0 if self.awaited else self.record()
        if reply is not None:  # another visit came first, or the profile's node has failed
            self._withdraw(reply if type(reply) is bytes else self.before)
        else:
            for bucket in self.update.left:
                if bucket:
                    leave(self.site, &self.profile, bucket, -1)
        return 0 if self.waiter is None else self.waiter.on_reply(self.tag, reply)

    cdef int record(self) except -1:
        cdef Store store = self.site.store
        cdef Key key = profile_key(self.site.id, &self.profile.visitor)
        cdef bytes after = encode_listing(&self.profile)
        self.is_recording = True
        store.begin_script(RECORD_LISTING, &key, 2)
        store.argument(<const char*>self.before, len(self.before))
        store.argument(<const char*>after, len(after))
        return store.write(self, 0)

    cdef int _withdraw(self, bytes listing) except -1:
        """Where the listing that holds has an entry too, this visit has overwritten it."""
        cdef uint64_t bucket
        cdef int index, count_change
        decode_listing(span_of(listing), &self.profile)
        for index in range(<int>INDEXES):
            if not self.update.written >> index & 1:
                continue
            bucket, count_change = self.visit.hashes.bucket[index], -(self.update.entered >> index & 1)
            if has_entry_in(&self.profile, index, bucket):
                enter(self.site, &self.visit, &self.profile, index, UNKNOWN, count_change, None)
            else:
                leave(self.site, &self.profile, bucket, count_change)
        if is_computer(&self.visit) and not has_used(&self.profile, self.visit.hashes.subscriber):
            leave_address(self.site, &self.profile.visitor, self.visit.hashes.subscriber)
        return 0


cdef int relist(
    Site site, const Visit* visit, const Update* update, const Profile* before, const Profile* after, Waiter waiter,
    int tag,
) except -1:
    """`waiter`, if there is one, gets a reply once the last step has been sent."""
    cdef Relisting relisting = Relisting.__new__(Relisting)
    relisting.site, relisting.visit, relisting.profile, relisting.update = site, visit[0], after[0], update[0]
    relisting.before, relisting.waiter, relisting.tag = encode_listing(before), waiter, tag
    relisting.awaited = enter_buckets(site, visit, after, update, relisting)
    return 0 if relisting.awaited else relisting.record()


def trail_of(dict fields):
    """What leads to the visitor whose Redis hash this is: the buckets with its entries, its lineages and addresses."""
    cdef Profile profile
    cdef int i
    decode_profile([part for item in fields.items() if item[0] != b"x" for part in item], NULL, &profile)
    buckets = {profile.networks[i].bucket for i in range(PROFILE_NETWORKS)}
    for i in range(<int>NETWORK_INDEX):
        if has_entry_in(&profile, i, profile.history.bucket[i]):
            buckets.add(profile.history.bucket[i])
    addresses = {profile.networks[i].subscriber for i in range(PROFILE_NETWORKS) if profile.networks[i].visits}
    return buckets - {0}, {profile.lineages[i].id for i in range(PROFILE_LINEAGES)} - {0}, addresses
