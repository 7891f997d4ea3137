"""From the buckets of a visit to the few visitors whose profiles are worth loading."""

from libc.stdint cimport uint16_t
from libc.string cimport memcmp

from ..base.limits cimport MAX_CANDIDATES
from ..signals.hashing cimport HARDWARE_INDEX, NETWORK_INDEX, SETUP_INDEX, SOFTWARE_INDEX
from .buckets cimport Entry, differences, level_of

# A visitor is a long shot if it is only in a bucket of one tier, or only among the latest of a large crowd. A few
# are loaded, for the rare change away from home and so that a visit that gets a new ID still has a best candidate.
cdef float CROWD_RARITY = 1.0 / 40
cdef enum:
    LONG_SHOTS = 2
    TOO_MANY_DIFFERENCES = 3  # between sketches, for a visitor that has not been on the network

cdef struct Latest:
    int size
    const Entry* entries[BUCKET_VISITORS]


cdef inline bint is_same(const PackedId* one, const PackedId* other) noexcept:
    return memcmp(one, other, sizeof(PackedId)) == 0


cdef void keep_if_late(Latest* latest, const Entry* entry) noexcept:
    """Of two with one time, the one that comes first stays."""
    cdef int i, place = latest.size
    while place and latest.entries[place - 1].head.time_s < entry.head.time_s:
        place -= 1
    if place == BUCKET_VISITORS:
        return
    for i in range(latest.size):
        if is_same(&latest.entries[i].head.visitor, &entry.head.visitor):
            return
    latest.size = min(latest.size + 1, BUCKET_VISITORS)
    for i in range(latest.size - 1, place, -1):
        latest.entries[i] = latest.entries[i - 1]
    latest.entries[place] = entry


cdef int64_t gather(Latest* latest, const Searched* bucket, const Searched* buckets, int count) noexcept:
    """Its own entries, and those of its visitors that coarser buckets have pinned. Returns its count."""
    cdef int i, j, level = level_of(bucket.index)
    cdef int64_t total = bucket.records.count
    cdef const Entry* entry
    latest.size = 0
    for j in reversed(range(bucket.records.size)):
        keep_if_late(latest, <const Entry*>bucket.records.first + j)
    for i in range(count if level > 0 else 0):
        for j in range(buckets[i].records.size if 0 <= level_of(buckets[i].index) < level else 0):
            entry = <const Entry*>buckets[i].records.first + j
            if entry.is_pinned and <uint16_t>bucket.hashed == (
                entry.setup if bucket.index == SETUP_INDEX else entry.exact
            ):
                keep_if_late(latest, entry)
                total += 1
    return total


cdef void add(Shortlist* shortlist, int index, const Entry* entry, float rarity) noexcept:
    cdef Listed* listed = shortlist.entries
    cdef Listed* end = listed + shortlist.size
    while listed < end and not is_same(&listed.visitor, &entry.head.visitor):
        listed += 1
    if listed == end:
        if shortlist.size == <int>INDEXES * BUCKET_VISITORS:
            return
        shortlist.size += 1
        listed.visitor = entry.head.visitor
        listed.rarity = listed.listed_s = listed.indexes = 0
    listed.indexes |= 1 << index
    listed.rarity += rarity
    if entry.head.time_s >= listed.listed_s:
        listed.listed_s, listed.sketch = entry.head.time_s, entry.sketch


cdef void fill(Shortlist* shortlist, const Searched* buckets, int count, int64_t* counts) noexcept:
    """Also adds each bucket's count to its index's: whoever an alias counts is a lookalike of the visit too."""
    cdef Latest latest
    cdef int64_t total
    cdef int i, j
    for i in range(count):
        total = gather(&latest, &buckets[i], buckets, count)
        counts[buckets[i].index] += total
        for j in range(latest.size):
            add(shortlist, buckets[i].index, latest.entries[j], 1.0 / total)


cdef inline bint is_better(const Listed* one, const Listed* other) noexcept:
    return one.rarity > other.rarity or one.rarity == other.rarity and one.listed_s > other.listed_s


cdef void sort(Shortlist* shortlist) noexcept:
    cdef Listed listed
    cdef int i, place
    for i in range(1, shortlist.size):
        listed, place = shortlist.entries[i], i
        while place and is_better(&listed, &shortlist.entries[place - 1]):
            shortlist.entries[place] = shortlist.entries[place - 1]
            place -= 1
        shortlist.entries[place] = listed


cdef void shorten(Shortlist* shortlist, uint32_t sketch) noexcept:
    """Keeps the entries whose profiles are worth loading, best first."""
    cdef const Listed* listed
    cdef bint is_long_shot
    cdef int i, kept = 0
    sort(shortlist)
    for i in range(shortlist.size):
        listed = &shortlist.entries[i]
        is_long_shot = listed.rarity < CROWD_RARITY or listed.indexes in (1 << HARDWARE_INDEX, 1 << SOFTWARE_INDEX)
        if kept + shortlist.unlike >= (LONG_SHOTS if is_long_shot else MAX_CANDIDATES):
            continue
        if listed.indexes & 1 << NETWORK_INDEX or differences(sketch, listed.sketch) < TOO_MANY_DIFFERENCES:
            shortlist.entries[kept] = listed[0]
            kept += 1
        else:
            shortlist.unlike += 1
    shortlist.size = kept
