cimport cython

from ..base.buffer cimport Buffer, Cursor
from .result cimport Result
from .rows cimport MAX_COLUMNS, RowFormat


@cython.final
cdef class Packer:
    cdef RowFormat row_format
    cdef Py_ssize_t[MAX_COLUMNS] offsets  # of each column's field in a Result
    cdef list item_types

    cdef int pack(self, Buffer out, Result result) except -1
    cdef int unpack(self, Cursor* cursor, list values) except -1


cdef int put_row(Buffer out, Result result) except -1
