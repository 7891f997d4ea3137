"""Index buckets: the latest few visitors that share something, and a count of all that do. Each is a list of records.

A key costs Redis more than a visitor's entry does, and most buckets would hold one visitor. But three indexes are
nested: hardware, setup, exact. So a bucket of the first two *pins* its first few visitors, which then get no entry in
the finer indexes. A pinned entry is never pushed out, and tells which finer buckets it belongs to.

An entry also has a sketch of the visitor's signals, so that a search need not load a profile that cannot match.
"""

from ..base.bits cimport popcount
from ..base.limits cimport BUCKET_VISITORS
from ..signals.fields cimport at
from ..signals.hashing cimport EXACT_INDEX, HARDWARE_INDEX, NETWORK_INDEX, SETUP_INDEX
from .profile cimport is_listed_in
from .records cimport erase_record, fill_head, merge_records

cdef enum:
    PINNED_VISITORS = 12  # visits that overlap can pin more, and a bucket keeps twice as many

BUCKET = Layout(sizeof(Entry), BUCKET_VISITORS, 2 * PINNED_VISITORS)
NESTING[:] = [HARDWARE_INDEX, SETUP_INDEX, EXACT_INDEX]


cdef int level_of(int index) noexcept:
    """Its place among the nested indexes, or -1."""
    cdef int level
    for level in range(NESTED):
        if NESTING[level] == index:
            return level
    return -1


cdef bint can_pin(const Records* bucket) noexcept:
    cdef int i, pinned = 0
    for i in range(bucket.size):
        pinned += (<const Entry*>bucket.first)[i].is_pinned == 1
    return pinned < PINNED_VISITORS


cdef bint has_entry_in(const Profile* profile, int index, uint64_t bucket) noexcept:
    if index == NETWORK_INDEX:
        return is_listed_in(profile, bucket)
    return profile.history.bucket[index] == bucket and level_of(index) < profile.levels


cdef Entry entry_of(const Profile* profile, int index, int64_t now_ms) noexcept:
    cdef Entry entry
    fill_head(&entry.head, &profile.visitor, now_ms)
    entry.is_pinned = 0 < profile.levels < NESTED and NESTING[profile.levels - 1] == index
    entry.setup = <uint16_t>profile.history.bucket[<int>SETUP_INDEX]
    entry.exact = <uint16_t>profile.history.bucket[<int>EXACT_INDEX]
    entry.sketch = sketch_of(&profile.traits)
    return entry


cdef uint32_t sketch_of(const Traits* traits) noexcept:
    """Four bits each of signals that seldom change, and not for a common cause. 0 is unknown."""
    cdef int[8] signals = [
        at.gpu_renderer, at.memory_gb, at.cores, at.os_version, at.fonts, at.timezone, at.languages, at.screen_width,
    ]
    cdef uint32_t mark, sketch = 0
    cdef int signal
    for signal in signals:
        mark = traits.mark[signal]
        sketch = sketch << 4 | (1 + (mark * 40503 >> 4 & 0xFFFF) % 15 if mark else 0)
    return sketch


cdef inline uint32_t nonzero_parts(uint32_t sketch) noexcept:
    return (sketch | sketch >> 1 | sketch >> 2 | sketch >> 3) & 0x11111111


cdef int differences(uint32_t sketch, uint32_t other) noexcept:
    return popcount(nonzero_parts(sketch ^ other) & nonzero_parts(sketch) & nonzero_parts(other))


def merge_bucket(client, bytes key not None, bytes earlier not None, int64_t ttl_ms):
    if key.endswith(b"0" * 16):  # the census, which the old owner has kept all along
        client.set(key, earlier, px=ttl_ms)
    else:
        merge_records(client, key, &BUCKET, earlier, ttl_ms)


def erase_from_bucket(client, bytes key not None, str visitor_id not None):
    erase_record(client, key, &BUCKET, visitor_id)
