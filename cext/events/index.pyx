"""Finds packed rows by the values of a few columns."""

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from ..base.buffer cimport Buffer, Cursor, Span, cursor_over, put, put_int, remaining, span_of
from .rows cimport MAX_COLUMNS, RowFormat, take_value


cdef inline uint16_t digest(Span value) noexcept:
    """It only narrows a search, so a collision costs no more than a row to discard."""
    cdef uint64_t mixed = value.size
    cdef Py_ssize_t i
    for i in range(value.size):
        mixed = mixed * 131 + value.data[i]
    return mixed * <uint64_t>0x9E3779B97F4A7C15ULL >> 48


@cython.final
cdef class BloomFilter:
    """Lets through these values of a column, and a few others."""

    cdef readonly str column
    cdef uint8_t[1 << 13] bits

    def __init__(self, str column not None, values):
        cdef uint16_t bit
        self.column = column
        for value in values:
            encoded = (<str?>value).encode()
            bit = digest(span_of(encoded))
            self.bits[bit >> 3] |= 1 << (bit & 7)


@cython.final
cdef class RowIndex:
    """Of the whole rows at the start of `packed`, by those of the `columns` that they have."""

    cdef readonly RowFormat row_format
    cdef bytes packed
    cdef list columns
    cdef Buffer bounds  # where each row starts, and the last one ends
    cdef Buffer digests  # row after row

    def __init__(self, RowFormat row_format not None, bytes packed not None, columns):
        cdef Cursor cursor = cursor_over(span_of(packed))
        cdef const uint8_t* first = cursor.at
        cdef bint[MAX_COLUMNS] is_indexed
        cdef uint16_t[MAX_COLUMNS] of_row
        cdef Span value
        cdef int i, count
        self.row_format, self.packed, self.bounds, self.digests = row_format, packed, Buffer(), Buffer()
        self.columns = [name for name, _ in row_format.columns if name in columns]
        for i in range(row_format.size):
            is_indexed[i] = row_format.columns[i][0] in columns
        put_int(self.bounds, 0, 4)
        while remaining(&cursor):
            count = 0
            for i in range(row_format.size):
                value = take_value(&cursor, row_format.shapes[i])
                if is_indexed[i]:
                    of_row[count] = digest(value)
                    count += 1
            if not cursor.overrun:
                put_int(self.bounds, cursor.at - first, 4)
                put(self.digests, of_row, count * sizeof(uint16_t))

    def find(self, BloomFilter wanted not None):
        """The rows that pass, still packed."""
        if wanted.column not in self.columns:
            return []
        cdef const uint32_t* bounds = <const uint32_t*>self.bounds.data
        cdef const uint16_t* digests = <const uint16_t*>self.digests.data + <int>self.columns.index(wanted.column)
        cdef Py_ssize_t i, stride = len(self.columns)
        cdef uint16_t bit
        rows = []
        for i in range(self.bounds.size // 4 - 1):
            bit = digests[i * stride]
            if wanted.bits[bit >> 3] >> (bit & 7) & 1:
                rows.append(self.packed[bounds[i]:bounds[i + 1]])
        return rows
