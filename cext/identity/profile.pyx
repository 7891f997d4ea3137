"""A profile as Redis holds it: a hash of five short binary fields, and a few that come and go.

    h, s, e  the hardware, software and environment tiers: each one's hash and marks
    b        the listing: version, first seen, its buckets, recent networks, and earlier screens, GPUs and timezones
    t        the counters: last seen, visits, storages, activity and twin detection. Every visit writes it.
    q...     receipts of requests: see receipts.pyx
    k...     relations: see relations.pyx
    l...     storages that are due to leave: see splits.pyx
    x        present only on an erased visitor's tombstone

A value over 64 bytes makes Redis turn the hash into a form three times the size, for good. Only the receipts of a long
burst of visits do that: a full `b` goes on in `c`, and a full `t` in `u`. Both leave out the zeros at their ends, so
that a profile of one visit fits Redis's allocation of 224 bytes.
"""

from libc.string cimport memcpy, memset

from ..base.buffer cimport Buffer, Cursor, cursor_over, put, put_int, put_varint, take_int, take_into
from ..redis.keys cimport profile_key
from ..redis.replies cimport pairs_of, string_at
from ..signals.fields cimport ENVIRONMENT, HARDWARE, SOFTWARE, TIERS, tier_members, tier_size

from ..redis.commands import load_script

cdef enum:
    PROFILE_VERSION = 2
    FIELD_BYTES = 64

cdef bytes MERGE = load_script("tracio._core.identity", "merge_profile.lua")
cdef const char* TIER_NAMES = b"hse"
cdef Buffer value = Buffer(), listing = Buffer(), counters = Buffer()


cdef inline uint64_t take_varint(Cursor* cursor) noexcept:
    cdef uint64_t byte, number = 0
    cdef int shift
    for shift in range(0, 64, 7):
        byte = take_int(cursor, 1)
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number


cdef Cursor joined(Span first, Span second, uint8_t* room) noexcept:
    """The two fields of a part in `room`, with the zeros that were left out. The second may be outdated."""
    memset(room, 0, 2 * FIELD_BYTES)
    if first.size:
        memcpy(room, first.data, min(first.size, 2 * FIELD_BYTES))
    if first.size == FIELD_BYTES and second.size:
        memcpy(room + FIELD_BYTES, second.data, min(second.size, FIELD_BYTES))
    return cursor_over(Span(room, 2 * FIELD_BYTES))


cdef inline void drop_last_zeros(Buffer part) noexcept:
    while part.size and not part.data[part.size - 1]:
        part.size -= 1


cdef void take_tier(Span stored, int tier, Traits* traits) noexcept:
    cdef Cursor cursor = cursor_over(stored)
    cdef int i
    traits.tier[tier] = take_int(&cursor, 8)
    if tier == SOFTWARE:
        traits.font_sketch = take_int(&cursor, 8)
    elif tier == HARDWARE:
        traits.browser_version = take_int(&cursor, 2)
    else:
        traits.first_language = take_int(&cursor, 2)
    for i in range(tier_size[tier]):
        traits.mark[tier_members[tier][i]] = take_int(&cursor, 2)


cdef int put_tier(int tier, const Traits* traits) except -1:
    cdef int i
    value.size = 0
    put_int(value, traits.tier[tier], 8)
    if tier == SOFTWARE:
        put_int(value, traits.font_sketch, 8)
    else:
        put_int(value, traits.browser_version if tier == HARDWARE else traits.first_language, 2)
    for i in range(tier_size[tier]):
        put_int(value, traits.mark[tier_members[tier][i]], 2)
    return 0


cdef State take_listing(Cursor cursor, Profile* profile) noexcept:
    cdef Network* network
    cdef int i, version = take_int(&cursor, 1)
    if version != PROFILE_VERSION:
        return TOO_NEW if version > PROFILE_VERSION else ABSENT
    cdef int sizes = take_int(&cursor, 1)
    profile.levels = sizes & 3
    profile.first_seen_ms = take_int(&cursor, 6)
    take_into(&cursor, profile.history.bucket, sizeof(profile.history.bucket))
    for i in range(min(sizes >> 4, PROFILE_NETWORKS)):
        network = &profile.networks[i]
        network.bucket = take_int(&cursor, 8)
        network.subscriber = take_int(&cursor, 4)
        network.visits = network.recorded_visits = take_int(&cursor, 1)
    take_into(&cursor, profile.history.screens, sizeof(History) - sizeof(profile.history.bucket))
    return PRESENT


cdef int put_listing(const Profile* profile) except -1:
    cdef int i, networks = 0
    while networks < PROFILE_NETWORKS and profile.networks[networks].visits:
        networks += 1
    listing.size = 0
    put_int(listing, PROFILE_VERSION, 1)
    put_int(listing, networks << 4 | profile.levels, 1)
    put_int(listing, profile.first_seen_ms, 6)
    put(listing, profile.history.bucket, sizeof(profile.history.bucket))
    for i in range(networks):
        put_int(listing, profile.networks[i].bucket, 8)
        put_int(listing, profile.networks[i].subscriber, 4)
        put_int(listing, profile.networks[i].recorded_visits, 1)
    put(listing, profile.history.screens, sizeof(History) - sizeof(profile.history.bucket))
    drop_last_zeros(listing)
    return 0


cdef inline uint32_t tag_of(const Network* network) noexcept:
    return network.subscriber ^ <uint32_t>network.bucket


cdef void take_counters(Cursor cursor, Profile* profile) noexcept:
    """After the listing."""
    cdef Activity* activity = &profile.activity
    cdef uint64_t since
    cdef uint32_t tag
    cdef int i, visits
    profile.last_seen_ms = take_int(&cursor, 6)
    profile.confidence = take_int(&cursor, 2)
    profile.visits = take_varint(&cursor)
    profile.storages = take_varint(&cursor)
    profile.renewed_ms = profile.last_seen_ms - take_varint(&cursor)
    for i in range(min(<int>take_int(&cursor, 1), PROFILE_LINEAGES)):
        profile.lineages[i].id = take_int(&cursor, 8)
        since = take_varint(&cursor)
        profile.lineages[i].last_visit, profile.lineages[i].has_returned = profile.visits - (since >> 1), since & 1
    activity.latitude, activity.longitude = take_int(&cursor, 2), take_int(&cursor, 2)
    activity.bursts = take_int(&cursor, 1)
    activity.day_start_s = take_varint(&cursor)
    activity.visits_before = take_varint(&cursor)
    profile.crowd_until_ms = take_varint(&cursor)
    profile.last_return = take_varint(&cursor)
    profile.returner = take_varint(&cursor)
    while (visits := take_int(&cursor, 1)):
        tag = take_int(&cursor, 4)
        for i in range(PROFILE_NETWORKS):
            if profile.networks[i].visits and tag_of(&profile.networks[i]) == tag:
                profile.networks[i].visits = max(profile.networks[i].visits, visits)


cdef int put_counters(const Profile* profile) except -1:
    cdef const Activity* activity = &profile.activity
    cdef const Lineage* lineage
    cdef int i, lineages = 0
    while lineages < PROFILE_LINEAGES and profile.lineages[lineages].id:
        lineages += 1
    counters.size = 0
    put_int(counters, profile.last_seen_ms, 6)
    put_int(counters, profile.confidence, 2)
    put_varint(counters, profile.visits)
    put_varint(counters, profile.storages)
    put_varint(counters, profile.last_seen_ms - profile.renewed_ms)
    put_int(counters, lineages, 1)
    for i in range(lineages):
        lineage = &profile.lineages[i]
        put_int(counters, lineage.id, 8)
        put_varint(counters, <uint64_t>(profile.visits - lineage.last_visit) << 1 | lineage.has_returned)
    put_int(counters, activity.latitude, 2)
    put_int(counters, activity.longitude, 2)
    put_int(counters, activity.bursts, 1)
    put_varint(counters, activity.day_start_s)
    put_varint(counters, activity.visits_before)
    put_varint(counters, profile.crowd_until_ms)
    put_varint(counters, profile.last_return)
    put_varint(counters, profile.returner)
    # Counting a visit here spares it the compare-and-set that any change to the listing needs.
    for i in range(PROFILE_NETWORKS):
        if profile.networks[i].visits > profile.networks[i].recorded_visits:
            put_int(counters, profile.networks[i].visits, 1)
            put_int(counters, tag_of(&profile.networks[i]), 4)
    drop_last_zeros(counters)
    return 0


cdef int read_profile(Store store, uint32_t site, const VisitorId* visitor, Waiter waiter, int tag) except -1:
    cdef Key key = profile_key(site, visitor)
    store.begin("HGETALL", &key, 0)
    return store.read(waiter, tag)


cdef State decode_profile(object reply, const VisitorId* visitor, Profile* profile) except *:
    """Reads the reply to HGETALL. A late write can recreate part of a deleted hash: that counts as absent."""
    cdef list pairs = pairs_of(reply)
    cdef Span[26] fields  # by letter
    cdef uint8_t[2 * FIELD_BYTES] room
    cdef Span name
    cdef Py_ssize_t i
    memset(fields, 0, sizeof(fields))
    for i in range(0, len(pairs), 2):
        name = string_at(pairs, i)
        if name.size == 1 and c"a" <= name.data[0] <= c"z":
            fields[name.data[0] - c"a"] = string_at(pairs, i + 1)
    memset(profile, 0, sizeof(Profile))
    if visitor != NULL:
        profile.visitor = visitor[0]
    if fields[c"x" - c"a"].data != NULL:
        return ERASED
    cdef State state = take_listing(joined(fields[c"b" - c"a"], fields[c"c" - c"a"], room), profile)
    if state == PRESENT:
        profile.is_stored = True
        take_counters(joined(fields[c"t" - c"a"], fields[c"u" - c"a"], room), profile)
        for i in range(<int>TIERS):
            take_tier(fields[TIER_NAMES[i] - c"a"], i, &profile.traits)
    return state


cdef State decode_listing(Span stored, Profile* profile) noexcept:
    """Replaces that part of the profile."""
    cdef uint8_t[2 * FIELD_BYTES] room
    profile.levels = 0
    memset(&profile.history, 0, sizeof(History))
    memset(profile.networks, 0, sizeof(profile.networks))
    return take_listing(joined(stored, Span(NULL, 0), room), profile)


cdef bytes encode_listing(const Profile* profile):
    put_listing(profile)
    return listing.drain()


cdef inline int fields_of(Buffer part) noexcept:
    return (part.size > 0) + (part.size >= FIELD_BYTES)


cdef int add_fields(Store store, const char* names, Buffer part) except -1:
    cdef int i
    for i in range(fields_of(part)):
        store.argument(&names[i], 1)
        store.argument(part.data + i * FIELD_BYTES, min(part.size - i * FIELD_BYTES, FIELD_BYTES))
    return 0


cdef int build_hset(Store store, const Key* key, const Profile* profile, int parts, int more) except -1:
    """The caller adds `more` fields of its own."""
    cdef int tier
    listing.size = counters.size = 0
    if parts & LISTING:
        put_listing(profile)
    if parts & COUNTERS:
        put_counters(profile)
    cdef int tiers = (parts >> HARDWARE & 1) + (parts >> SOFTWARE & 1) + (parts >> ENVIRONMENT & 1)
    store.begin("HSET", key, 2 * (tiers + fields_of(listing) + fields_of(counters) + more))
    add_fields(store, "tu", counters)
    add_fields(store, "bc", listing)
    for tier in range(<int>TIERS):
        if parts >> tier & 1:
            put_tier(tier, &profile.traits)
            store.argument(&TIER_NAMES[tier], 1)
            store.argument(value.data, value.size)
    return 0


cdef bint is_listed_in(const Profile* profile, uint64_t bucket) noexcept:
    """By an entry there, or by a pinned one in a coarser bucket."""
    cdef int i
    for i in range(<int>NETWORK_INDEX):
        if profile.history.bucket[i] == bucket:
            return True
    for i in range(PROFILE_NETWORKS):
        if profile.networks[i].bucket == bucket:
            return True
    return False


cdef bint has_used(const Profile* profile, uint32_t subscriber) noexcept:
    cdef int i
    for i in range(PROFILE_NETWORKS):
        if profile.networks[i].visits and profile.networks[i].subscriber == subscriber:
            return True
    return False


cdef const Lineage* find_lineage(const Profile* profile, uint64_t lineage) noexcept:
    """NULL if the profile has forgotten it, or never knew it."""
    cdef int slot
    for slot in range(PROFILE_LINEAGES):
        if profile.lineages[slot].id == lineage:
            return &profile.lineages[slot]
    return NULL


def merge_profile(client, bytes key not None, dict earlier not None, int64_t ttl_ms):
    client.eval(MERGE, 1, key, ttl_ms, *[part for item in earlier.items() for part in item])


def twins_known_until(list fields not None):
    """From the reply to HGETALL. 0 if the visitor has never shown twins."""
    cdef Profile profile
    decode_profile(fields, NULL, &profile)
    return profile.crowd_until_ms
