"""Packed rows read back, under the columns of whichever release wrote them."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from ..base.buffer cimport Buffer, Cursor, cursor_over, put_bytes, put_int, put_varint, remaining, span_of, take

import re
import struct

# Names and types come from files and go into SQL, so nothing else may pass.
cdef object NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
cdef object TYPE = re.compile(
    r"(?:U?Int|Float(?=32|64))(?P<bits>8|16|32|64)"
    r"|FixedString\((?P<bytes>[1-9][0-9]{0,2})\)"
    r"|(?P<enum>Enum8\('\w+' = 1(?:, '\w+' = [0-9]{1,3})*\))"
    r"|String",
    re.ASCII,
)


cdef Shape shape_of(str sql_type) except *:
    cdef bint is_array = sql_type.startswith("Array(") and sql_type.endswith(")")
    found = TYPE.fullmatch(sql_type.removeprefix("Array(").removesuffix(")") if is_array else sql_type)
    if found is None:
        raise ValueError(f"a row cannot hold the type {sql_type[:100]!r}")
    cdef int width = 1 if found["enum"] else int(found["bits"] or 0) // 8 or int(found["bytes"] or 0)
    return Shape(width, is_array, found[0].startswith("Int"))


cdef bytes take_item(Cursor* cursor, int width):
    cdef uint64_t size = width or take_length(cursor)
    cdef const uint8_t* start = take(cursor, size)
    if start == NULL:
        raise ValueError("the row is cut short")
    return start[:size]


cdef int put_item(Buffer row, object item, int width) except -1:
    if isinstance(item, int) and 0 < width <= 8:
        return put_int(row, item, width)
    cdef bytes text = item.encode(errors="replace") if isinstance(item, str) else item
    if not width:
        put_varint(row, len(text))
    elif len(text) != width:
        raise ValueError(f"the column takes {width} bytes")
    return put_bytes(row, text)


cdef object reader_of(str sql_type):
    """From an item's bytes to its value."""
    if "Enum" in sql_type:
        return {bytes([int(number) & 255]): name for name, number in re.findall(r"'(\w+)' = (\d+)", sql_type)}.get
    if "Float" in sql_type:
        unpack = struct.Struct("<f" if "32" in sql_type else "<d").unpack
        return lambda item: unpack(item)[0]
    if "Int" in sql_type:
        is_signed = "UInt" not in sql_type
        return lambda item: int.from_bytes(item, "little", signed=is_signed)
    return bytes


@cython.final
cdef class RowFormat:
    """Columns as (name, ClickHouse's type): numbers, strings, enums that start at 1, and arrays of those."""

    def __init__(self, columns):
        self.columns = tuple([(name, sql_type) for name, sql_type in columns])
        if not 0 < len(self.columns) == len(dict(self.columns)) <= MAX_COLUMNS:
            raise ValueError(f"a row has 1 to {MAX_COLUMNS} columns, each named once")
        self.size = 0
        for name, sql_type in self.columns:
            if not NAME.fullmatch(name):
                raise ValueError(f"{name[:100]!r} is not a column's name")
            self.shapes[self.size] = shape_of(sql_type)
            self.size += 1
        self.readers = [reader_of(sql_type) for _, sql_type in self.columns]

    def __eq__(self, other):
        return isinstance(other, RowFormat) and self.columns == other.columns

    def __hash__(self):
        return self.size

    def split(self, bytes packed not None):
        """The whole rows at the start of `packed`."""
        cdef Cursor cursor = cursor_over(span_of(packed))
        cdef const uint8_t* start
        cdef Shape shape
        rows = []
        while remaining(&cursor):
            start = cursor.at
            for shape in self.shapes[:self.size]:
                take_value(&cursor, shape)
            if cursor.overrun:
                break
            rows.append(start[:cursor.at - start])
        return rows

    def measure(self, const uint8_t[::1] packed not None):
        """How many whole rows are at the start of `packed`, and their bytes."""
        cdef const uint8_t* start = &packed[0]
        cdef Cursor cursor = Cursor(start, start + len(packed), False)
        cdef Py_ssize_t rows = 0, size = 0
        cdef int i
        with nogil:
            while remaining(&cursor):
                for i in range(self.size):
                    take_value(&cursor, self.shapes[i])
                if not cursor.overrun:
                    rows, size = rows + 1, cursor.at - start
        return rows, size

    def fields(self, bytes row not None):
        """One row's values, each still packed."""
        cdef Cursor cursor = cursor_over(span_of(row))
        cdef const uint8_t* start
        cdef Shape shape
        fields = []
        for shape in self.shapes[:self.size]:
            start = cursor.at
            take_value(&cursor, shape)
            fields.append(start[:cursor.at - start])
        return fields

    def pack(self, *values):
        """One row, from a value for each column: a whole number from 0, text or bytes, or a list of those."""
        cdef Buffer row = Buffer()
        cdef int i
        if len(values) != self.size:
            raise ValueError(f"a row has {self.size} values")
        for i in range(self.size):
            if self.shapes[i].is_array:
                put_varint(row, len(values[i]))
                for item in values[i]:
                    put_item(row, item, self.shapes[i].width)
            else:
                put_item(row, values[i], self.shapes[i].width)
        return row.drain()

    def unpack(self, bytes row not None, only=None):
        """One row's values by column, or `only` those of some, with bytes for a string and a name for an enum."""
        cdef Cursor cursor = cursor_over(span_of(row))
        cdef Shape shape
        cdef uint64_t count
        cdef int i
        values = {}
        for i, (name, _) in enumerate(self.columns):
            shape = self.shapes[i]
            if only is not None and name not in only:
                take_value(&cursor, shape)
                continue
            count = take_length(&cursor) if shape.is_array else 1
            if count > <uint64_t>remaining(&cursor):
                raise ValueError("the row is cut short")
            read = self.readers[i]
            items = [read(take_item(&cursor, shape.width)) for _ in range(count)]
            values[name] = items if shape.is_array else items[0]
        return values

    def blank_row(self):
        """Zeros, empty strings and empty arrays, and an enum's first value."""
        return b"".join([
            b"\1" if sql_type.startswith("Enum8") else bytes(not self.shapes[i].is_array and self.shapes[i].width or 1)
            for i, (_, sql_type) in enumerate(self.columns)
        ])
