"""Packed events read back: where each row ends, and the rows as columns."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from .buffer cimport Cursor, Span, cursor_over, remaining, span_of, take, take_int

from .event import COLUMNS

cdef enum Kind:
    INTEGER, FLOAT, BYTES

cdef struct Layout:
    Kind kind
    int size  # 0 for a string, whose size precedes it

cdef dict LAYOUTS = {
    "UInt8": (INTEGER, 1), "UInt16": (INTEGER, 2), "UInt32": (INTEGER, 4), "UInt64": (INTEGER, 8),
    "Enum8": (INTEGER, 1), "Float32": (FLOAT, 4), "FixedString": (BYTES, 20), "String": (BYTES, 0),
}
cdef int width = len(COLUMNS)
cdef Layout[64] layouts
for number, (_, sql_type) in enumerate(COLUMNS):
    layouts[number].kind, layouts[number].size = LAYOUTS[sql_type.partition("(")[0]]


cdef inline Span take_value(Cursor* cursor, int column) noexcept:
    cdef uint64_t byte, size = layouts[column].size
    cdef int shift = 0
    while layouts[column].size == 0 and shift < 35:
        byte = take_int(cursor, 1)
        size |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            break
    return Span(take(cursor, size), size)


def split_rows(bytes packed):
    """The whole rows at the start of `packed`. A row's bytes 4 to 24 are its visitor ID."""
    cdef Cursor cursor = cursor_over(span_of(packed))
    cdef const uint8_t* start
    cdef int column
    rows = []
    while remaining(&cursor):
        start = cursor.at
        for column in range(width):
            take_value(&cursor, column)
        if cursor.overrun:
            break
        rows.append(start[:cursor.at - start])
    return rows


def to_columns(bytes packed):
    """A list per column, of numbers or bytes."""
    cdef Cursor cursor = cursor_over(span_of(packed))
    cdef list columns = [[] for _ in range(width)]
    cdef Span value
    cdef uint64_t integer
    cdef float real
    cdef int column
    while remaining(&cursor):
        for column in range(width):
            value = take_value(&cursor, column)
            if cursor.overrun:
                raise ValueError("the last row is cut short")
            if layouts[column].kind == INTEGER:
                integer = 0
                memcpy(&integer, value.data, value.size)
                item = integer
            elif layouts[column].kind == FLOAT:
                memcpy(&real, value.data, 4)
                item = real
            else:
                item = PyBytes_FromStringAndSize(<const char*>value.data, value.size)
            (<list>columns[column]).append(item)
    return columns
