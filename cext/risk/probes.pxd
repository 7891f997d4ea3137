from ..signals.normalize cimport Normalizer


cdef void judge_probes(Normalizer normalizer) noexcept
