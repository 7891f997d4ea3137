from ..signals.normalize cimport Normalizer


cdef void judge_probes(Normalizer normalizer) noexcept
cdef void require_deep_probes(Normalizer normalizer) noexcept
