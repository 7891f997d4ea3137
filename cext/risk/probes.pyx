"""What the browser answered to the probes."""

from libc.stdint cimport uint32_t, uint64_t

from .findings cimport bit_of

from .table import Flag

cdef uint32_t BAD_BOT = Flag.BAD_BOT
cdef uint64_t UNVERIFIED_CLIENT = bit_of("unverified_client"), WEBDRIVER = bit_of("webdriver")


cdef void judge_probes(Normalizer normalizer) noexcept:
    if not normalizer.probes.answered:
        normalizer.result.found |= UNVERIFIED_CLIENT
        return
    normalizer.result.measured |= BAD_BOT
    normalizer.result.found |= WEBDRIVER * (normalizer.probes.affirmed & 1)


cdef void require_deep_probes(Normalizer normalizer) noexcept:
    """After `judge_probes`, for a site that asks for them."""
    normalizer.result.found |= UNVERIFIED_CLIENT * (not normalizer.probes.answered)
