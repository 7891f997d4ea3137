cimport cython

from ..base.buffer cimport Buffer, Span
from ..events.row cimport Packer
from ..events.rows cimport MAX_COLUMNS


@cython.final
cdef class Cache:
    cdef dict values
    cdef Py_ssize_t size

    cdef object add(self, bytes key, object value, Py_ssize_t size)


cdef enum Kind:
    SHAPING, TEXT, JSON, FIXED_TEXT, INTEGER, FRACTION, IN_PART


@cython.final
cdef class EventJson:
    cdef Kind[MAX_COLUMNS] kinds
    cdef Span[MAX_COLUMNS] cells  # the row that is being written, by column
    cdef object make_template
    cdef Cache templates

    cdef int write(self, Buffer out, Span row, Span event_id) except -1
    cdef tuple _template(self, Span row)
    cdef inline bint _is_gap(self, int column) noexcept
    cdef int _put_value(self, Buffer out, int column) except -1


@cython.final
cdef class Part:
    cdef tuple columns
    cdef Packer packer
    cdef object make_json
    cdef Cache known

    cdef int write(self, Buffer out, const Span* cells) except -1
