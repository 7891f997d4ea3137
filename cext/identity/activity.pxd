from ..events.result cimport Result
from .profile cimport Profile


cdef int update_activity(Profile* profile, Result result) noexcept
