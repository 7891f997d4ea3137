from ..events.result cimport Result
from .profile cimport Profile


cdef void update_activity(Profile* profile, Result result) noexcept
