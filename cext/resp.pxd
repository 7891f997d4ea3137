from libc.stdint cimport int64_t

from .buffer cimport Cursor, Span

cdef Py_ssize_t reply_size(Span data) except -1
cdef object reply_object(Span reply)

cdef int64_t integer_of(object reply) except? -1
cdef Cursor string_of(object reply) except *
cdef Cursor elements_of(object reply) except *
cdef Span take_string(Cursor* elements) except *
