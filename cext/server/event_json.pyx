"""An event's JSON from its packed row, by filling in the templates of tracio/events/present/templates.py.

A template is a tuple of pieces: bytes, a column's position, a Part, or None for the event ID.
"""

cimport cython
from libc.math cimport fabs, llrint
from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcpy

from ..base.buffer cimport (
    Cursor, cursor_over, put, put_bytes, put_decimal, put_int, put_text, reserve, span_of, take_int,
)
from ..events.rows cimport RowFormat, take_length, take_value
from ..signals.scanner cimport skip_plain
from .answer cimport put_fraction

import msgspec

from ..events.row import ROW_FORMAT
from ..events.table import Row, columns_of

cdef enum:
    MAX_CACHE_BYTES = 2 << 20
    ENTRY_BYTES = 200  # what Python's objects add
    FRACTION_UNIT = 10000  # four decimals
    LARGEST_FRACTION = 1000000

cdef RowFormat row_format = ROW_FORMAT
cdef list NAMES = [name for name, _ in row_format.columns]
cdef dict COLUMNS = {column.name: column for column in columns_of(Row)}
cdef int ADDRESS = NAMES.index("ip_address")
cdef object encode = msgspec.json.encode
cdef Buffer key = Buffer()


@cython.final
cdef class Cache:
    """It starts afresh when it is full."""

    def __cinit__(self):
        self.values = {}

    cdef object add(self, bytes key, object value, Py_ssize_t size):
        if self.size > MAX_CACHE_BYTES:
            self.values, self.size = {}, 0
        self.values[key] = value
        self.size += len(key) + size + ENTRY_BYTES
        return value


@cython.final
cdef class Part:
    """Members of the event that follow from a few columns, and are remembered by those alone."""

    def __init__(self, names, make_json):
        """`make_json` takes the values of the columns."""
        self.columns = tuple([NAMES.index(name) for name in names])
        self.packer = Packer([COLUMNS[name] for name in names])
        self.make_json, self.known = make_json, Cache()

    cdef int write(self, Buffer out, const Span* cells) except -1:
        cdef int column
        for column in self.columns:
            put(key, cells[column].data, cells[column].size)
        cdef bytes packed = key.drain(), json = self.known.values.get(packed)
        cdef Cursor cursor = cursor_over(span_of(packed))
        if json is None:
            values = []
            self.packer.unpack(&cursor, values)
            json = self.make_json(*values)
            self.known.add(packed, json, len(json))
        return put_bytes(out, json)


cdef Kind kind_of(str name, str sql_type) except *:
    if sql_type.startswith("FixedString"):
        return FIXED_TEXT
    if sql_type == "String":
        return JSON if name == "tags" else TEXT
    return FRACTION if sql_type == "Float32" else INTEGER if sql_type.startswith("UInt") else IN_PART


cdef inline float fraction_in(Span cell) noexcept:
    cdef float number
    memcpy(&number, cell.data, sizeof(number))
    return number


cdef int put_escaped(Buffer out, Span text) except -1:
    if skip_plain(text.data, text.data + text.size) == text.data + text.size:
        return put(out, text.data, text.size)
    cdef bytes quoted = encode(text.data[:text.size].decode("utf-8", "replace"))
    return put(out, <const char*>quoted + 1, len(quoted) - 2)


cdef int put_in_one_line(Buffer out, Span json) except -1:
    cdef uint8_t* target = reserve(out, json.size)
    cdef Py_ssize_t i
    for i in range(json.size):
        target[i] = c" " if json.data[i] in b"\r\n" else json.data[i]
    return 0


@cython.final
cdef class EventJson:
    def __init__(self, shaping, make_template):
        """Rows share a template if they agree in the `shaping` columns, and in which of the others are empty.

        `make_template` takes a packed row, and the names of the columns that the template must leave open.
        """
        for column, (name, sql_type) in enumerate(row_format.columns):
            self.kinds[column] = SHAPING if name in shaping else kind_of(name, sql_type)
        self.make_template, self.templates = make_template, Cache()

    def __call__(self, bytes row not None, str event_id not None):
        """`write` for Python."""
        cdef Buffer out = Buffer()
        self.write(out, span_of(row), span_of(event_id.encode()))
        return out.drain()

    cdef int write(self, Buffer out, Span row, Span event_id) except -1:
        cdef Cursor cursor = cursor_over(row)
        cdef int column
        for column in range(row_format.size):
            self.cells[column].data = cursor.at
            take_value(&cursor, row_format.shapes[column])
            self.cells[column].size = cursor.at - self.cells[column].data
        if cursor.overrun:
            raise ValueError("the row is cut short")
        for piece in self._template(row):
            if type(piece) is bytes:
                put_bytes(out, <bytes>piece)
            elif type(piece) is Part:
                (<Part>piece).write(out, self.cells)
            elif piece is None:
                put(out, event_id.data, event_id.size)
            else:
                self._put_value(out, piece)
        return 0

    cdef tuple _template(self, Span row):
        cdef int column
        cdef bint is_gap
        put_int(key, memchr(self.cells[ADDRESS].data + 1, c":", self.cells[ADDRESS].size - 1) != NULL, 1)
        for column in range(row_format.size):
            is_gap = self._is_gap(column)
            put_int(key, is_gap, 1)
            if not is_gap:
                put(key, self.cells[column].data, self.cells[column].size)
        cdef bytes shape = key.drain()
        cdef tuple template = self.templates.values.get(shape)
        if template is not None:
            return template
        gaps = {NAMES[column] for column in range(row_format.size) if self._is_gap(column)}
        template = self.make_template(row.data[:row.size], gaps)
        size = sum([len(piece) + ENTRY_BYTES // 4 for piece in template if type(piece) is bytes])
        return self.templates.add(shape, template, size)

    cdef inline bint _is_gap(self, int column) noexcept:
        cdef Span cell = self.cells[column]
        cdef Kind kind = self.kinds[column]
        cdef Cursor cursor = cursor_over(cell)
        if kind == FRACTION:
            return 0 < fabs(fraction_in(cell)) < LARGEST_FRACTION
        return kind != SHAPING and (take_int(&cursor, cell.size) if kind == INTEGER else cell.data[0]) != 0

    cdef int _put_value(self, Buffer out, int column) except -1:
        cdef Span cell = self.cells[column]
        cdef Kind kind = self.kinds[column]
        cdef Cursor cursor = cursor_over(cell)
        if kind == INTEGER:
            return put_decimal(out, take_int(&cursor, cell.size))
        if kind == FRACTION:  # the product is exact, so it is rounded as Python rounds
            put_text(out, b"-" if fraction_in(cell) < 0 else b"")
            return put_fraction(out, llrint(fabs(fraction_in(cell)) * FRACTION_UNIT), FRACTION_UNIT)
        if kind != FIXED_TEXT:
            cell.size = take_length(&cursor)
            cell.data = cursor.at
        return put_in_one_line(out, cell) if kind == JSON else put_escaped(out, cell)
