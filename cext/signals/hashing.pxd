from libc.stdint cimport uint16_t, uint32_t, uint64_t

from ..base.address cimport Address
from ..base.limits cimport MAX_SIGNALS
from ..crypto.token cimport HARDWARE_MARKS
from .fields cimport TIERS, DeviceClass, Signals

# The indexes that list a visitor. Those before NETWORK_INDEX describe the device.
cdef enum Index:
    HARDWARE_INDEX, SOFTWARE_INDEX, SETUP_INDEX, EXACT_INDEX, NETWORK_INDEX, INDEXES

# What a profile keeps of the signals.
cdef struct Traits:
    uint64_t[TIERS] tier
    uint16_t[MAX_SIGNALS] mark  # 16 bits of a signal's hash, or its ordinal; 0 is unknown
    uint16_t browser_version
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

cdef void hash_hardware(const Signals* signals, uint64_t seed, Hashes* hashes) noexcept
cdef void hash_rest(const Signals* signals, uint64_t seed, const Address* address, Hashes* hashes) noexcept
cdef bint is_other_hardware(const uint16_t* before, const uint16_t* now) noexcept
