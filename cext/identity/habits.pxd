from ..events.result cimport Result
from .profile cimport Profile


cdef int learn_habits(Profile* profile, Result result) noexcept
