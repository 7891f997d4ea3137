cimport cython
from libc.stdint cimport uint8_t, uint64_t

from ..base.buffer cimport Cursor, Span, take, take_int

cdef enum:
    MAX_COLUMNS = 256

# How a column's values lie in a row.
cdef struct Shape:
    int width  # of a value, or of an array's item; 0 for a string, whose size precedes it
    bint is_array
    bint is_signed


@cython.final
cdef class RowFormat:
    cdef readonly tuple columns
    cdef Shape[MAX_COLUMNS] shapes
    cdef list readers
    cdef int size


cdef inline uint64_t take_length(Cursor* cursor) noexcept nogil:
    cdef uint64_t byte, length = 0
    cdef int shift
    for shift in range(0, 35, 7):
        byte = take_int(cursor, 1)
        length |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return length


cdef inline void skip_items(Cursor* cursor, int width, uint64_t count) noexcept nogil:
    if width:
        take(cursor, width * count)
        return
    while count and not cursor.overrun:
        take(cursor, take_length(cursor))
        count -= 1


cdef inline Span take_value(Cursor* cursor, Shape shape) noexcept nogil:
    """One column of a row, without the length that leads a string or an array."""
    cdef uint64_t length = take_length(cursor) if shape.is_array or not shape.width else 1
    cdef const uint8_t* start = cursor.at
    skip_items(cursor, shape.width if shape.is_array else shape.width or 1, length)
    return Span(start, cursor.at - start)
