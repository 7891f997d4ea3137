"""A Result's fields as ClickHouse's RowBinary: all of them for a row, and some for a verdict."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t

from ..base.buffer cimport Buffer, put, put_varint, remaining, take, take_int, take_into
from .result cimport Array, Result, Text, new_result, offset_of
from .rows cimport Shape, take_length

from .table import MATCHES, Column, Row, columns_of

cdef object INT = type(0), BOOL = type(True), FLOAT = type(0.0)  # their names are those of C types here
cdef dict MATCH_NAMES = dict(enumerate(MATCHES, start=1))


@cython.final
cdef class Packer:
    def __init__(self, list columns not None):
        cdef Result sample = new_result()
        self.row_format = RowFormat([(column.name, column.sql_type) for column in columns])
        self.item_types = [column.item_type for column in columns]
        for i, column in enumerate(columns):
            self.offsets[i] = offset_of(sample, column.name)

    cdef int pack(self, Buffer out, Result result) except -1:
        cdef const uint8_t* value
        cdef Shape shape
        cdef Text text
        cdef Array array
        cdef int i
        for i in range(self.row_format.size):
            value = <const uint8_t*><void*>result + self.offsets[i]
            shape = self.row_format.shapes[i]
            if shape.is_array:
                array = (<const Array*>value)[0]
                put_varint(out, array.count)
                put(out, result.texts.data + array.start, array.size)
            elif shape.width == 1:  # a copy of a constant size is one move, and no call
                put(out, value, 1)
            elif shape.width == 4:
                put(out, value, 4)
            elif shape.width == 8:
                put(out, value, 8)
            elif shape.width:
                put(out, value, shape.width)
            else:
                text = (<const Text*>value)[0]
                put_varint(out, text.size)
                put(out, result.texts.data + text.start, text.size)
        return 0

    cdef int unpack(self, Cursor* cursor, list values) except -1:
        """Appends each column's value. The caller then checks the cursor."""
        cdef Shape shape
        cdef uint64_t count
        cdef int i
        for i in range(self.row_format.size):
            shape = self.row_format.shapes[i]
            if shape.is_array:
                count = min(take_length(cursor), <uint64_t>remaining(cursor) + 1)
                values.append([take_item(cursor, shape, self.item_types[i]) for _ in range(count)])
            else:
                values.append(take_item(cursor, shape, self.item_types[i]))
        return 0


cdef object take_item(Cursor* cursor, Shape shape, object item_type):
    cdef int width = shape.width
    cdef float fraction = 0
    if item_type is INT:
        if shape.is_signed:
            return <int32_t>take_int(cursor, width)
        return take_int(cursor, width)
    if item_type is BOOL:
        return take_int(cursor, 1) != 0
    if item_type is FLOAT:
        take_into(cursor, &fraction, 4)
        return fraction
    if width == 1:
        name = MATCH_NAMES.get(take_int(cursor, 1))
        cursor.overrun |= name is None
        return name
    cdef Py_ssize_t size = width or take_length(cursor)
    cdef const uint8_t* start = take(cursor, size)
    if start == NULL:
        return None
    return start[:size] if item_type is bytes else start[:size].decode("utf-8", "replace")


cdef Packer whole = Packer([Column("site", "UInt32", int), *columns_of(Row)])
ROW_FORMAT = whole.row_format
COLUMNS = ROW_FORMAT.columns


cdef int put_row(Buffer out, Result result) except -1:
    return whole.pack(out, result)
