from libc.stdint cimport uint64_t

from .hashing cimport Hashes, Traits

# A bit per signal.
cdef struct BenignChanges:
    uint64_t same  # it agrees, though its marks differ
    uint64_t unknown  # its marks say nothing

cdef BenignChanges find_benign_changes(const Hashes* visit, const Traits* before) noexcept
