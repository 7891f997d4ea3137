from libc.stdint cimport uint64_t

from ..base.buffer cimport Span
from .fields cimport Engine, Signals, System

# A version as an ordinal: nine bits of major number, four of minor, three of patch.
cdef enum:
    MAJOR_SHIFT = 7

cdef struct Claim:
    System system
    Engine engine
    int version  # the major one

cdef Claim claim_of(Span user_agent) noexcept
cdef uint64_t hash_caseless(uint64_t seed, Span text) noexcept
cdef uint64_t hash_string(Signals* signals, int signal, uint64_t seed, Span text) noexcept
cdef void settle_hardware(Signals* signals, uint64_t seed, Span user_agent, Span platform, Span model) noexcept
cdef void settle_rest(Signals* signals) noexcept
cdef Span model_in_disguise(const Signals* signals, Span user_agent, Span platform, Span gpu) noexcept
