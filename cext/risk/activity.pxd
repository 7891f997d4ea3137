from ..events.result cimport Result


cdef void judge_activity(Result result) noexcept
