"""A profile as Redis holds it: a hash of short binary fields.

    i  format version, visitor ID, first seen       r  its buckets; earlier screens, GPUs and timezones
    h  hardware tier: its hash and marks            n  recent networks
    s  software tier                                t  last seen, counts, confidence, twin detection
    e  environment tier                             0 to 3  a lineage and its latest visit
    x  present only on an erased visitor's tombstone  q...  receipts of requests: see receipts.pyx
    a  activity, for the risk checks: see activity.pyx
    k...  relations: see relations.pyx              l...  storages that are due to leave: see splits.pyx

A value over 64 bytes makes Redis turn the hash into a form three times the size, for good. Only the receipts of a
long burst of visits do that. `t` and `a` leave out the zeros at their ends, so that a profile of one visit fits
Redis's allocation of 320 bytes.
"""

from libc.string cimport memset

from ..base.bits cimport lowest_bit
from ..base.buffer cimport Buffer, Cursor, cursor_over, put, put_int, remaining, take, take_int, take_into
from ..base.visitor cimport VISITOR_BYTES
from ..redis.replies cimport pairs_of, string_at
from ..signals.fields cimport ENVIRONMENT, HARDWARE, SOFTWARE, TIERS, tier_members, tier_size

cdef enum:
    PROFILE_VERSION = 1
    LAST_MARK_OF_0_1 = 14  # in the environment tier. The first language follows it, before any later signal.
    LISTED_REQUEST_BYTES = 12  # a time and a hash, for each of a lineage's latest visits up to 0.2.0
    FIELD_COUNT = 8 + PROFILE_LINEAGES

cdef const char* NAMES = b"hseirnta0123"  # in the order of their bits
cdef Buffer value = Buffer()


cdef void take_tier(Cursor* cursor, int tier, Traits* traits) noexcept:
    cdef int i
    traits.tier[tier] = take_int(cursor, 8)
    if tier == HARDWARE:
        traits.browser_version = take_int(cursor, 2)
    elif tier == SOFTWARE:
        traits.font_sketch = take_int(cursor, 8)
    for i in range(tier_size[tier]):
        traits.mark[tier_members[tier][i]] = take_int(cursor, 2)
        if tier == ENVIRONMENT and i == LAST_MARK_OF_0_1:
            traits.first_language = take_int(cursor, 2)


cdef int put_tier(int tier, const Traits* traits) except -1:
    cdef int i
    put_int(value, traits.tier[tier], 8)
    if tier == HARDWARE:
        put_int(value, traits.browser_version, 2)
    elif tier == SOFTWARE:
        put_int(value, traits.font_sketch, 8)
    for i in range(tier_size[tier]):
        put_int(value, traits.mark[tier_members[tier][i]], 2)
        if tier == ENVIRONMENT and i == LAST_MARK_OF_0_1:
            put_int(value, traits.first_language, 2)
    return 0


cdef void take_networks(Cursor* cursor, Network* networks) noexcept:
    cdef int i
    for i in range(PROFILE_NETWORKS):
        networks[i].bucket = take_int(cursor, 8)
        networks[i].subscriber = take_int(cursor, 4)
        networks[i].visits = networks[i].recorded_visits = take_int(cursor, 1)


cdef int put_networks(const Network* networks) except -1:
    cdef int i
    for i in range(PROFILE_NETWORKS):
        if networks[i].visits:
            put_int(value, networks[i].bucket, 8)
            put_int(value, networks[i].subscriber, 4)
            put_int(value, networks[i].recorded_visits, 1)
    return 0


cdef inline uint32_t tag_of(const Network* network) noexcept:
    return network.subscriber ^ <uint32_t>network.bucket


cdef void take_counters(Cursor* cursor, Profile* profile) noexcept:
    profile.last_seen_ms = take_int(cursor, 6)
    profile.renewed_ms = take_int(cursor, 6)
    profile.crowd_until_ms = take_int(cursor, 6)
    profile.visits = take_int(cursor, 4)
    profile.storages = take_int(cursor, 2)
    profile.confidence = take_int(cursor, 2)
    profile.last_return = take_int(cursor, 4)
    profile.returner = take_int(cursor, 4)


cdef int put_counters(const Profile* profile) except -1:
    cdef const Network* network
    cdef int i
    put_int(value, profile.last_seen_ms, 6)
    put_int(value, profile.renewed_ms, 6)
    put_int(value, profile.crowd_until_ms, 6)
    put_int(value, profile.visits, 4)
    put_int(value, profile.storages, 2)
    put_int(value, profile.confidence, 2)
    cdef Py_ssize_t needed = value.size
    put_int(value, profile.last_return, 4)
    put_int(value, profile.returner, 4)
    # Counting a visit here spares it the compare-and-set that any change to `n` needs.
    for i in range(PROFILE_NETWORKS):
        network = &profile.networks[i]
        if network.visits > network.recorded_visits:
            put_int(value, tag_of(network), 4)
            put_int(value, network.visits, 1)
    if value.size == needed + 8 and not (profile.last_return or profile.returner):
        value.size = needed
    return 0


cdef int put_activity(const Activity* activity) except -1:
    put(value, activity, sizeof(Activity))
    while value.size and not value.data[value.size - 1]:
        value.size -= 1
    return 0


cdef void take_later_visits(Cursor* cursor, Network* networks) noexcept:
    cdef uint32_t tag
    cdef uint8_t visits
    cdef int i
    while remaining(cursor):
        tag = take_int(cursor, 4)
        visits = take_int(cursor, 1)
        for i in range(PROFILE_NETWORKS):
            if networks[i].visits and tag_of(&networks[i]) == tag:
                networks[i].visits = max(networks[i].visits, visits)


cdef void take_lineage(Cursor* cursor, Lineage* lineage) noexcept:
    lineage.id = take_int(cursor, 8)
    lineage.last_visit = take_int(cursor, 4)
    lineage.has_returned = remaining(cursor) not in (0, LISTED_REQUEST_BYTES)
    while remaining(cursor) >= LISTED_REQUEST_BYTES:
        lineage.floor_ms = max(lineage.floor_ms, <int64_t>take_int(cursor, 6) + 1)
        take(cursor, LISTED_REQUEST_BYTES - 6)


cdef int put_lineage(const Lineage* lineage) except -1:
    put_int(value, lineage.id, 8)
    put_int(value, lineage.last_visit, 4)
    return put_int(value, 1, 1) if lineage.has_returned else 0


cdef inline int bit_of(char name) noexcept:
    cdef int bit
    for bit in range(FIELD_COUNT):
        if NAMES[bit] == name:
            return bit
    return -1


cdef State decode_profile(object reply, Profile* profile) except *:
    """Reads the reply to HGETALL. A late write can recreate part of a deleted hash: that counts as absent."""
    cdef State state = decode_fields(reply, profile)
    if state == ABSENT:
        memset(profile, 0, sizeof(Profile))
    return state


cdef State decode_fields(object reply, Profile* profile) except *:
    cdef list pairs = pairs_of(reply)
    cdef Cursor cursor, later_visits = Cursor(NULL, NULL, False)
    cdef Py_ssize_t i
    cdef char name
    cdef int bit
    memset(profile, 0, sizeof(Profile))
    for i in range(0, len(pairs), 2):
        name = string_at(pairs, i).data[0]
        cursor = cursor_over(string_at(pairs, i + 1))
        if name == c"x":
            return ERASED
        bit = bit_of(name)
        if bit < 0:
            continue
        profile.fields |= 1 << bit
        if bit < TIERS:
            take_tier(&cursor, bit, &profile.traits)
        elif 1 << bit == IDENTITY:
            if take_int(&cursor, 1) > PROFILE_VERSION:
                return TOO_NEW
            take_into(&cursor, profile.visitor.text, VISITOR_BYTES)
            profile.first_seen_ms = take_int(&cursor, 6)
        elif 1 << bit == HISTORY:
            take_into(&cursor, &profile.history, sizeof(History))
        elif 1 << bit == ACTIVITY:
            take_into(&cursor, &profile.activity, min(<size_t>remaining(&cursor), sizeof(Activity)))
        elif 1 << bit == NETWORKS:
            take_networks(&cursor, profile.networks)
        elif 1 << bit == COUNTERS:
            take_counters(&cursor, profile)
            later_visits = cursor
        else:
            take_lineage(&cursor, &profile.lineages[name - c"0"])
    take_later_visits(&later_visits, profile.networks)
    return PRESENT if profile.fields & IDENTITY else ABSENT


cdef bint is_listed_in(const Profile* profile, uint64_t bucket) noexcept:
    cdef int i
    for i in range(<int>NETWORK_INDEX):
        if profile.history.bucket[i] == bucket:
            return True
    for i in range(PROFILE_NETWORKS):
        if profile.networks[i].bucket == bucket:
            return True
    return False


cdef const Lineage* find_lineage(const Profile* profile, uint64_t lineage) noexcept:
    """NULL if the profile has forgotten it, or never knew it."""
    cdef int slot
    for slot in range(PROFILE_LINEAGES):
        if profile.lineages[slot].id == lineage:
            return &profile.lineages[slot]
    return NULL


cdef int put_field(const Profile* profile, int bit) except -1:
    if bit < TIERS:
        return put_tier(bit, &profile.traits)
    if 1 << bit == IDENTITY:
        put_int(value, PROFILE_VERSION, 1)
        put(value, profile.visitor.text, VISITOR_BYTES)
        return put_int(value, profile.first_seen_ms, 6)
    if 1 << bit == HISTORY:
        return put(value, &profile.history, sizeof(History))
    if 1 << bit == ACTIVITY:
        return put_activity(&profile.activity)
    if 1 << bit == NETWORKS:
        return put_networks(profile.networks)
    if 1 << bit == COUNTERS:
        return put_counters(profile)
    return put_lineage(&profile.lineages[NAMES[bit] - c"0"])


cdef bytes encode_field(const Profile* profile, Field field):
    value.size = 0
    put_field(profile, lowest_bit(field))
    return value.drain()


cdef int build_hset(Store store, const Key* key, const Profile* profile, int fields, int more) except -1:
    """The caller adds `more` fields of its own."""
    cdef int bit, count = more
    for bit in range(FIELD_COUNT):
        count += fields >> bit & 1
    store.begin("HSET", key, 2 * count)
    for bit in range(FIELD_COUNT):
        if fields >> bit & 1:
            value.size = 0
            put_field(profile, bit)
            store.argument(&NAMES[bit], 1)
            store.argument(value.data, value.size)
    return 0


def trail_of(dict fields):
    """What leads to the visitor whose Redis hash this is: the buckets that list it, its lineages and addresses."""
    cdef Profile profile
    cdef int i
    decode_fields([part for item in fields.items() if item[0] != b"x" for part in item], &profile)
    buckets = {
        *[profile.history.bucket[i] for i in range(<int>NETWORK_INDEX)],
        *[profile.networks[i].bucket for i in range(PROFILE_NETWORKS)],
    }
    addresses = {profile.networks[i].subscriber for i in range(PROFILE_NETWORKS) if profile.networks[i].visits}
    return buckets - {0}, {profile.lineages[i].id for i in range(PROFILE_LINEAGES)} - {0}, addresses


def twins_known_until(list fields not None):
    """From the reply to HGETALL. 0 if the visitor has never shown twins."""
    cdef Profile profile
    decode_profile(fields, &profile)
    return profile.crowd_until_ms
