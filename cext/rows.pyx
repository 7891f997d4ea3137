"""Packed events read back: where each row ends, and the rows as columns."""

from libc.stdint cimport uint8_t, uint64_t

from .buffer cimport Buffer, Cursor, Span, cursor_over, put, remaining, span_of, take, take_int

from .event import COLUMNS

SIZES = {
    "UInt8": 1, "UInt16": 2, "UInt32": 4, "UInt64": 8, "Enum8": 1, "Float32": 4, "FixedString": 20, "String": 0,
}
cdef int width = len(COLUMNS)
cdef int[64] sizes  # 0 for a string, whose size precedes it
for number, (_, sql_type) in enumerate(COLUMNS):
    sizes[number] = SIZES[sql_type.partition("(")[0]]


cdef inline Span take_value(Cursor* cursor, int column) noexcept:
    """As it is packed, a string's size included."""
    cdef const uint8_t* start = cursor.at
    cdef uint64_t byte, size = sizes[column]
    cdef int shift = 0
    while sizes[column] == 0 and shift < 35:
        byte = take_int(cursor, 1)
        size |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            break
    take(cursor, size)
    return Span(start, cursor.at - start)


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
    """The number of rows, and each column's values end to end: ClickHouse's Native format, but for the headings."""
    cdef Cursor cursor = cursor_over(span_of(packed))
    cdef list columns = [Buffer() for _ in range(width)]
    cdef Span value
    cdef int column, count = 0
    while remaining(&cursor):
        for column in range(width):
            value = take_value(&cursor, column)
            put(<Buffer>columns[column], value.data, value.size)
        count += 1
    if cursor.overrun:
        raise ValueError("the last row is cut short")
    return count, [(<Buffer>each).drain() for each in columns]
