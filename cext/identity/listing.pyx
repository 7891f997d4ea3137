"""Keeps the buckets in step with a profile.

A profile must name every bucket that lists its visitor: that bounds the visitor's keys, and erasure finds them so.
Buckets lie on other nodes, and visits overlap, so a change takes three steps, each after the last has been answered:

    enter the new buckets ─► record them, unless the profile's have changed ─┬─► leave the old ones
                                                                             └─► or, if they have, withdraw
"""

cimport cython
from libc.stdint cimport uint64_t

from ..redis.commands cimport Store
from ..redis.keys cimport Key, profile_key
from ..redis.replies cimport is_error
from ..signals.hashing cimport INDEXES
from .buckets cimport CENSUS_BUCKET, add_to_census, count_in, count_out, expire_bucket, list_in, trim, unlist_from
from .profile cimport HISTORY, NETWORKS, decode_fields, encode_field, is_listed_in
from .update cimport lifetime_s

from ..redis.commands import load_script

cdef bytes RECORD_BUCKETS = load_script("tracio._core.identity", "record_buckets.lua")


cdef inline bint is_written(const Update* update, int index) noexcept:
    return update.renew or update.entered >> index & 1


cdef int enter_buckets(
    Site site, const Visit* visit, const VisitorId* visitor, const Update* update, Waiter waiter
) except -1:
    """Returns the number of replies that `waiter` will get, if there is one."""
    cdef uint64_t bucket
    cdef int index, written = 0
    if update.is_new and not site.is_grown:
        add_to_census(site.store, site.id, visit.now_ms)
    if update.is_new and (not site.is_grown or visitor.text[0] == c"0"):  # one in 62 keeps it alive; all would heat it
        expire_bucket(site.store, site.id, CENSUS_BUCKET, lifetime_s(site), None, 0)
    for index in range(<int>INDEXES):
        if not is_written(update, index):
            continue
        bucket = visit.hashes.bucket[index]
        if update.entered >> index & 1:
            count_in(site.store, site.id, bucket)
        list_in(site.store, site.id, bucket, visitor, visit.now_ms)
        if not visit.roomy >> index & 1:
            trim(site.store, site.id, bucket)
        expire_bucket(site.store, site.id, bucket, lifetime_s(site), waiter, 0)
        written += 1
    return written


cdef Relisting relisting_for(
    Site site, const Visit* visit, const Update* update, const Profile* before, const Profile* after
):
    cdef Relisting relisting = Relisting.__new__(Relisting)
    relisting.site, relisting.visit, relisting.visitor, relisting.update = site, visit[0], after.visitor, update[0]
    relisting.fields = (
        encode_field(before, HISTORY), encode_field(before, NETWORKS),
        encode_field(after, HISTORY), encode_field(after, NETWORKS),
    )
    return relisting


@cython.final
cdef class Relisting(Waiter):
    cdef int start(self, Waiter waiter, int tag) except -1:
        """`waiter`, if there is one, gets a reply once the last step has been sent."""
        self.waiter, self.tag = waiter, tag
        self.awaited = enter_buckets(self.site, &self.visit, &self.visitor, &self.update, self)
        return 0 if self.awaited else self._record()

    cdef int on_reply(self, int tag, object reply) except -1:
        if not self.is_recording:  # a bucket that failed is recorded all the same: naming one too many is harmless
            self.awaited -= 1
            return 0 if self.awaited else self._record()
        try:
            if reply is None:
                self._leave_old_buckets()
            else:
                self._withdraw(reply)
        except TypeError as error:  # a reply of the wrong kind
            reply = error
        return 0 if self.waiter is None else self.waiter.on_reply(self.tag, reply)

    cdef int _record(self) except -1:
        cdef Store store = self.site.store
        cdef Key key = profile_key(self.site.id, &self.visitor)
        cdef bytes field
        self.is_recording = True
        store.begin_script(RECORD_BUCKETS, &key, len(self.fields))
        for field in self.fields:
            store.argument(<const char*>field, len(field))
        return store.write(self, 0)

    cdef int _leave_old_buckets(self) except -1:
        cdef uint64_t bucket
        for bucket in self.update.left:
            if bucket:
                unlist_from(self.site.store, self.site.id, bucket, &self.visitor)
                count_out(self.site.store, self.site.id, bucket)
        return 0

    cdef int _withdraw(self, object reply) except -1:
        """Another visit came first, and may have entered the same buckets. Or the profile's node has failed."""
        cdef Profile current
        cdef uint64_t bucket
        cdef int index
        decode_fields([b"r", self.fields[0], b"n", self.fields[1]] if is_error(reply) else reply, &current)
        for index in range(<int>INDEXES):
            bucket = self.visit.hashes.bucket[index]
            if is_written(&self.update, index) and not is_listed_in(&current, bucket):
                unlist_from(self.site.store, self.site.id, bucket, &self.visitor)
            if self.update.entered >> index & 1:
                count_out(self.site.store, self.site.id, bucket)
        return 0
