"""The tables of table.py, loaded into C arrays."""

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memcmp, memset

from ..base.buffer cimport Span, span_of
from ..base.digest cimport hash_bytes

from .table import CONTEXT, PROBES, SIGNALS

cdef enum:
    SLOTS = 256

LIST_ORDER = 0x9E3779B97F4A7C15ULL

cdef dict fields = {signal.name.encode(): position for position, signal in enumerate(SIGNALS)}
fields.update({name.encode(): LINKED_ID + offset for offset, name in enumerate(CONTEXT)})
fields.update({probe.name.encode(): FIRST_PROBE + offset for offset, probe in enumerate(PROBES)})

cdef Span[FIELDS] names  # borrowed from `fields`
cdef int16_t[SLOTS] slots  # open addressing; -1 is empty


cdef inline uint8_t first_slot(Span name) noexcept:
    return <uint8_t>hash_bytes(0, name.data, name.size)


cdef int find_field(Span name) noexcept:
    """The position of a field, or -1."""
    cdef uint8_t slot = first_slot(name)
    cdef int field
    while slots[slot] >= 0:
        field = slots[slot]
        if names[field].size == name.size and memcmp(names[field].data, name.data, name.size) == 0:
            return field
        slot += 1
    return -1


cdef str field_name(int field):
    return names[field].data[:names[field].size].decode()


cdef int load() except -1:
    global at, signal_count
    cdef uint8_t slot
    cdef int tier
    if len(SIGNALS) > MAX_SIGNALS or len(PROBES) > MAX_PROBES:
        raise ImportError(f"there is room for {MAX_SIGNALS} signals and {MAX_PROBES} probes")
    if len(fields) != len(SIGNALS) + len(CONTEXT) + len(PROBES):
        raise ImportError("two signals, probes or context fields have the same name")
    at = {signal.name: position for position, signal in enumerate(SIGNALS)}
    signal_count = len(SIGNALS)
    for position, signal in enumerate(SIGNALS):
        tier = signal.tier
        definitions[position] = Definition(signal.type, <Tier>tier, signal.rule)
        tier_members[tier][tier_size[tier]] = position
        tier_size[tier] += 1
    memset(slots, -1, sizeof(slots))
    for name, position in fields.items():
        names[position] = span_of(name)
        slot = first_slot(names[position])
        while slots[slot] >= 0:
            slot += 1
        slots[slot] = position
    return 0


load()
