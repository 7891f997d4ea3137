"""tracio.signals, loaded into C arrays."""

from libc.stdint cimport int8_t, uint8_t, uint64_t
from libc.string cimport memset

from .buffer cimport Span, span_of
from .digest cimport hash_bytes

from tracio.signals import CONTEXT, SIGNALS

cdef enum:
    SLOTS = 256

cdef dict fields = {signal.name.encode(): position for position, signal in enumerate(SIGNALS)}
fields.update({name.encode(): LINKED_ID + offset for offset, name in enumerate(CONTEXT)})

cdef Span[FIELDS] names  # borrowed from `fields`
cdef uint64_t[FIELDS] name_hashes
cdef int8_t[SLOTS] slots  # open addressing; -1 is empty


cdef int find_field(Span name) noexcept:
    """The position of a signal or context field, or -1. A name made to collide is only another spelling."""
    cdef uint64_t wanted = hash_bytes(0, name.data, name.size)
    cdef uint8_t slot = <uint8_t>wanted
    while slots[slot] >= 0 and name_hashes[slots[slot]] != wanted:
        slot += 1
    return slots[slot]


cdef str field_name(int field):
    return names[field].data[:names[field].size].decode()


cdef int load() except -1:
    global at, signal_count
    cdef uint8_t slot
    cdef int tier
    at = {signal.name: position for position, signal in enumerate(SIGNALS)}
    signal_count = len(SIGNALS)
    for position, signal in enumerate(SIGNALS):
        tier = signal.tier
        columns[position] = Column(signal.type, <Tier>tier, signal.rule)
        tier_members[tier][tier_size[tier]] = position
        tier_size[tier] += 1
    memset(slots, -1, SLOTS)
    for name, position in fields.items():
        names[position] = span_of(name)
        name_hashes[position] = hash_bytes(0, name, len(name))
        slot = <uint8_t>name_hashes[position]
        while slots[slot] >= 0:
            slot += 1
        slots[slot] = position
    return 0


load()
