cdef class Caller:
    cdef int admit_search(self) except -1
    cdef bint is_repeat(self) noexcept
    cdef int draw(self, void* target, Py_ssize_t size) except -1
    cdef int on_resolved(self) except -1
    cdef int on_failure(self, object error) except -1
