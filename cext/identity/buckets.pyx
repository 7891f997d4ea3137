"""Index buckets: the latest few visitors that share something, and a count of all that do.

A bucket is a sorted set. Visitors score the second at which they were listed. The member `#` scores the count,
negated so that it always sorts first and trimming by rank spares it. So every update is a plain command that
needs no read before it and no script.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport atoll, qsort
from libc.string cimport memcmp, memcpy

from ..base.buffer cimport Span
from ..base.limits cimport MAX_CANDIDATES
from ..base.visitor cimport VISITOR_BYTES
from ..redis.commands cimport Store, Waiter
from ..redis.keys cimport BUCKET_KEY, Key, hashed_key
from ..redis.replies cimport pairs_of, string_at
from ..signals.hashing cimport HARDWARE_INDEX, SOFTWARE_INDEX

# A visitor is a long shot if it is only in a bucket of one tier, or only among the latest of a large crowd. A few
# are loaded, for the rare change away from home and so that a visit that gets a new ID still has a best candidate.
cdef float CROWD_RARITY = 1.0 / 40
cdef enum:
    LONG_SHOTS = 2

cdef struct Member:
    Span name
    int64_t score


cdef inline int begin(Store store, const char* name, uint32_t site, uint64_t bucket, int arguments) except -1:
    cdef Key key = hashed_key(BUCKET_KEY, site, bucket)
    return store.begin(name, &key, arguments)


cdef int read_bucket(Store store, uint32_t site, uint64_t bucket, Waiter waiter, int tag) except -1:
    begin(store, "ZRANGE", site, bucket, 3)
    store.word("0")
    store.integer(BUCKET_VISITORS)
    store.word("WITHSCORES")
    return store.read(waiter, tag)


cdef void add(Shortlist* shortlist, int index, const uint8_t* visitor, float rarity, int64_t listed_s) noexcept:
    cdef Listed* entry = shortlist.entries
    cdef Listed* end = entry + shortlist.size
    while entry < end and memcmp(entry.visitor.text, visitor, VISITOR_BYTES):
        entry += 1
    if entry == end:
        if shortlist.size == <int>INDEXES * BUCKET_VISITORS:
            return
        shortlist.size += 1
        memcpy(entry.visitor.text, visitor, VISITOR_BYTES)
        entry.rarity = entry.listed_s = entry.indexes = 0
    entry.indexes |= 1 << index
    entry.rarity += rarity
    entry.listed_s = max(entry.listed_s, listed_s)


cdef inline Member member_at(list pairs, Py_ssize_t at) noexcept:
    cdef Member member
    member.name = string_at(pairs, at)
    member.score = atoll(<const char*>string_at(pairs, at + 1).data)
    return member


cdef int64_t decode_bucket(int index, object reply, Shortlist* shortlist) except -1:
    """Adds the bucket's visitors to the shortlist, and returns its count."""
    cdef list pairs = pairs_of(reply)
    cdef Member[BUCKET_VISITORS + 1] visitors
    cdef int64_t count = 0
    cdef int i, listed = 0
    for i in range(0, min(len(pairs), 2 * (BUCKET_VISITORS + 1)), 2):
        visitors[listed] = member_at(pairs, i)
        if visitors[listed].name.size == 1:
            count = -visitors[listed].score
        listed += visitors[listed].name.size == VISITOR_BYTES
    count = max(count, listed)
    for i in range(listed):
        add(shortlist, index, visitors[i].name.data, 1.0 / count, visitors[i].score)
    return count


cdef Census decode_census(object reply) except *:
    cdef list pairs = pairs_of(reply)
    cdef Census census = Census(0, 0)
    cdef Member member
    cdef Py_ssize_t i
    for i in range(0, len(pairs), 2):
        member = member_at(pairs, i)
        if member.name.data[0] == c"#":
            census.population = -member.score
        elif member.name.data[0] == c"@":
            census.since_ms = -1000 * member.score
    return census


cdef int by_promise(const void* first, const void* second) noexcept nogil:
    cdef const Listed* a = <const Listed*>first
    cdef const Listed* b = <const Listed*>second
    if a.rarity != b.rarity:
        return -1 if a.rarity > b.rarity else 1
    return (a.listed_s < b.listed_s) - (a.listed_s > b.listed_s)


cdef void rank(Shortlist* shortlist) noexcept:
    """Keeps the entries whose profiles are worth loading, best first."""
    cdef const Listed* entry
    cdef bint is_long_shot
    cdef int i, kept = 0
    qsort(shortlist.entries, shortlist.size, sizeof(Listed), by_promise)
    for i in range(shortlist.size):
        entry = &shortlist.entries[i]
        is_long_shot = entry.rarity < CROWD_RARITY or entry.indexes in (1 << HARDWARE_INDEX, 1 << SOFTWARE_INDEX)
        if kept < (LONG_SHOTS if is_long_shot else MAX_CANDIDATES):
            shortlist.entries[kept] = entry[0]
            kept += 1
    shortlist.size = kept


cdef int count_in(Store store, uint32_t site, uint64_t bucket) except -1:
    begin(store, "ZINCRBY", site, bucket, 2)
    store.word("-1")
    store.word("#")
    return store.write(None, 0)


cdef int add_to_census(Store store, uint32_t site, int64_t now_ms) except -1:
    """The time is negated, so that a ring change, which keeps the higher of two scores, keeps the earlier."""
    cdef bytes since = b"-%d" % (now_ms // 1000)
    begin(store, "ZADD", site, CENSUS_BUCKET, 3)
    store.word("NX")
    store.word(since)
    store.word("@")
    store.write(None, 0)
    return count_in(store, site, CENSUS_BUCKET)


cdef int list_in(Store store, uint32_t site, uint64_t bucket, const VisitorId* visitor, int64_t now_ms) except -1:
    begin(store, "ZADD", site, bucket, 2)
    store.integer(now_ms // 1000)
    store.argument(visitor.text, VISITOR_BYTES)
    return store.write(None, 0)


cdef int unlist_from(Store store, uint32_t site, uint64_t bucket, const VisitorId* visitor) except -1:
    begin(store, "ZREM", site, bucket, 1)
    store.argument(visitor.text, VISITOR_BYTES)
    return store.write(None, 0)


cdef int count_out(Store store, uint32_t site, uint64_t bucket) except -1:
    begin(store, "ZINCRBY", site, bucket, 2)
    store.word("1")
    store.word("#")
    store.write(None, 0)
    # With its count at zero the bucket goes, and so does one that the lines above have just recreated.
    begin(store, "ZREMRANGEBYSCORE", site, bucket, 2)
    store.word("0")
    store.word("1")
    return store.write(None, 0)


cdef bytes LAST_TRIMMED = b"%d" % (-1 - BUCKET_VISITORS)


cdef int trim(Store store, uint32_t site, uint64_t bucket) except -1:
    begin(store, "ZREMRANGEBYRANK", site, bucket, 2)
    store.word("1")
    store.word(LAST_TRIMMED)
    return store.write(None, 0)


cdef int expire_bucket(Store store, uint32_t site, uint64_t bucket, int64_t seconds, Waiter waiter, int tag) except -1:
    begin(store, "EXPIRE", site, bucket, 1)
    store.integer(seconds)
    return store.write(waiter, tag)
