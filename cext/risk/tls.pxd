from ..events.result cimport Result
from ..signals.normalize cimport Normalizer


cdef unsigned report_tls(bytes header, Result result) except? 0
cdef void judge_tls(unsigned engines, Normalizer normalizer) noexcept
