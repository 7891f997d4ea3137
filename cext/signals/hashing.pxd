from libc.stdint cimport uint16_t, uint32_t, uint64_t

from ..base.address cimport Address
from ..base.limits cimport MAX_SIGNALS
from ..crypto.token cimport HARDWARE_MARKS
from .fields cimport TIERS, DeviceClass, Hidden, Signals

# The indexes that list a visitor. Those before NETWORK_INDEX describe the device.
cdef enum Index:
    HARDWARE_INDEX, SOFTWARE_INDEX, SETUP_INDEX, EXACT_INDEX, NETWORK_INDEX, INDEXES

cdef enum:
    MAX_ALIASES = 11  # five of 0.1.0's, and three for each guess at the languages

cdef enum:  # positions among a token's hardware marks
    SYSTEM_MARK = 0
    BROWSER_MARK = 1
    MODEL_MARK = 2
    GPU_MARK = 3
    CORES_MARK = 4
    MEMORY_MARK = 5
    TOUCH_MARK = 6
    # A phone has no architecture. This mark holds a model that 0.1.0 read otherwise, and MODEL_MARK is then unknown.
    # So the reading in an old token is not taken for today's.
    LATER_MODEL_MARK = 7

# A bucket that is searched and never written: the visitor may be listed there, and not in the visit's own.
cdef struct Alias:
    Index index
    uint64_t bucket

# What a profile keeps of the signals.
cdef struct Traits:
    uint64_t[TIERS] tier
    uint16_t[MAX_SIGNALS] mark  # 16 bits of a signal's hash, or its ordinal; 0 is unknown
    uint16_t browser_version
    uint16_t first_language  # the mark of the languages if there were only the first; 0 is unknown
    uint64_t font_sketch

cdef struct Hashes:
    Traits traits
    uint16_t[HARDWARE_MARKS] hardware  # the coarse digest that a token carries
    uint64_t[INDEXES] bucket
    uint32_t subscriber
    uint64_t network  # the address's range alone
    uint64_t everything  # all signals and the address
    uint64_t browser_here  # the user agent and the address, which racing first contacts always share
    DeviceClass device_class
    int font_count
    int alias_count
    Alias[MAX_ALIASES] aliases
    uint16_t former_model  # the mark that 0.1.0 gave the model
    Hidden hidden

cdef void hash_hardware(const Signals* signals, uint64_t seed, Hashes* hashes) noexcept
cdef void hash_rest(const Signals* signals, uint64_t seed, const Address* address, Hashes* hashes) noexcept
cdef bint is_other_hardware(const uint16_t* before, const uint16_t* now, uint16_t former_model=*) noexcept


cdef inline uint16_t mark_of(uint64_t value) noexcept:
    return max(<uint16_t>value, 1) if value else 0


cdef inline bint is_alias(const Hashes* hashes, uint64_t bucket) noexcept:
    cdef int i
    for i in range(hashes.alias_count):
        if hashes.aliases[i].bucket == bucket:
            return True
    return False
