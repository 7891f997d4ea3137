"""Packed rows turned into a block of ClickHouse's Native format, which it reads faster than rows."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ..base.buffer cimport Buffer, Cursor, cursor_over, put_bytes, put_int, put_varint, remaining, reserve, span_of
from .rows cimport MAX_COLUMNS, RowFormat, Shape, skip_items, take_length

cdef enum:
    PIECE_BYTES = 64 << 10  # the allocator reuses memory of this size, and asks the kernel for much larger

# Where a column's next values go.
cdef struct Tail:
    uint8_t* values
    uint8_t* counts


cdef Py_ssize_t measure(Cursor cursor, const Shape* shapes, int width, Py_ssize_t* sizes) noexcept nogil:
    """Adds up each column's bytes. Returns the number of rows, or -1 if the last is cut short."""
    cdef const uint8_t* start
    cdef uint64_t items
    cdef Py_ssize_t rows = 0
    cdef int i
    while remaining(&cursor):
        for i in range(width):
            items = take_length(&cursor) if shapes[i].is_array else 1
            start = cursor.at
            skip_items(&cursor, shapes[i].width, items)
            sizes[i] += cursor.at - start
        rows += 1
    return -1 if cursor.overrun else rows


cdef void deal(Cursor cursor, const Shape* shapes, int width, Tail* tails, uint64_t* totals) noexcept nogil:
    """Copies the values of rows that have been measured. `totals` counts each column's array items."""
    cdef const uint8_t* start
    cdef uint64_t items
    cdef int i
    while remaining(&cursor):
        for i in range(width):
            items = 1
            if shapes[i].is_array:
                items = take_length(&cursor)
                totals[i] += items
                memcpy(tails[i].counts, &totals[i], 8)
                tails[i].counts += 8
            start = cursor.at
            skip_items(&cursor, shapes[i].width, items)
            copy(tails[i].values, start, cursor.at - start)
            tails[i].values += cursor.at - start


cdef inline void copy(uint8_t* target, const uint8_t* source, Py_ssize_t size) noexcept nogil:
    """A copy of a constant size is one move, and no call."""
    if size == 1:
        memcpy(target, source, 1)
    elif size == 4:
        memcpy(target, source, 4)
    elif size == 8:
        memcpy(target, source, 8)
    else:
        memcpy(target, source, size)


cdef int put_string(Buffer out, str text) except -1:
    cdef bytes encoded = text.encode()
    put_varint(out, len(encoded))
    return put_bytes(out, encoded)


cdef int write_all(object write, Buffer source) except -1:
    cdef Py_ssize_t start = 0
    while start < source.size:
        write(source.data[start:min(start + PIECE_BYTES, source.size)])
        start += PIECE_BYTES
    return 0


@cython.final
cdef class Columns:
    """One thread's. A column is its values end to end; before those, one of arrays has each row's count so far."""

    cdef readonly RowFormat row_format
    cdef readonly Py_ssize_t size  # in rows
    cdef list values, counts  # a Buffer for each column
    cdef uint64_t[MAX_COLUMNS] totals

    def __init__(self, RowFormat row_format not None, bytes rows=b""):
        self.row_format = row_format
        self.values = [Buffer() for _ in row_format.columns]
        self.counts = [Buffer() for _ in row_format.columns]
        self.add(rows)

    def add(self, bytes rows not None):
        """The GIL is let go, or the admin process's requests would wait for this."""
        cdef Cursor cursor = cursor_over(span_of(rows))
        cdef const Shape* shapes = self.row_format.shapes
        cdef int i, width = self.row_format.size
        cdef Py_ssize_t[MAX_COLUMNS] sizes
        cdef Tail[MAX_COLUMNS] tails
        cdef Py_ssize_t count
        memset(sizes, 0, sizeof(sizes))
        with nogil:
            count = measure(cursor, shapes, width, sizes)
        if count < 0:
            raise ValueError("the last row is cut short")
        for i in range(width):
            tails[i] = Tail(reserve(self.values[i], sizes[i]), reserve(self.counts[i], 8 * count * shapes[i].is_array))
        with nogil:
            deal(cursor, shapes, width, tails, self.totals)
        self.size += count

    def clear(self):
        """Keeps the memory: the kernel takes longer to hand out new pages than it takes to fill them."""
        cdef Buffer each
        for each in self.values + self.counts:
            each.size = 0
        memset(self.totals, 0, sizeof(self.totals))
        self.size = 0

    def write_block(self, write, bint marks_serialization=False):
        """Calls `write` with its pieces. A server's protocol wants each column marked as not sparse."""
        cdef Buffer head = Buffer()
        put_varint(head, self.row_format.size)
        put_varint(head, self.size)
        for (name, sql_type), counts, values in zip(self.row_format.columns, self.counts, self.values):
            put_string(head, name)
            put_string(head, sql_type)
            put_int(head, 0, marks_serialization)
            write(head.drain())
            write_all(write, counts)
            write_all(write, values)
