# All raw reads go through a Cursor and all raw writes through a Buffer. Integers are little-endian.

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, strlen

cdef extern from *:
    """
    #if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    #error "tracio's stored formats assume a little-endian processor"
    #endif
    """

cdef struct Span:
    const uint8_t* data
    Py_ssize_t size

# Reading past the end gives zeros and sets `overrun`, so a format can grow at its end.
cdef struct Cursor:
    const uint8_t* at
    const uint8_t* end
    bint overrun


@cython.final
cdef class Buffer:
    cdef uint8_t* data
    cdef Py_ssize_t size
    cdef Py_ssize_t capacity
    cdef uint8_t[448] own  # where `data` starts out: most buffers live for one request and never outgrow it

    cdef int grow(self, Py_ssize_t extra) except -1
    cdef bytes drain(self)


cdef int put_digits(Buffer out, uint64_t number) except -1
cdef int put_base64(Buffer out, const uint8_t* data, Py_ssize_t size) except -1


cdef inline Span span_of(bytes data) noexcept:
    return Span(<const uint8_t*>PyBytes_AS_STRING(data), PyBytes_GET_SIZE(data))


cdef inline Cursor cursor_over(Span span) noexcept:
    return Cursor(span.data, span.data + span.size, False)


cdef inline Py_ssize_t remaining(const Cursor* cursor) noexcept nogil:
    return cursor.end - cursor.at


cdef inline const uint8_t* take(Cursor* cursor, Py_ssize_t size) noexcept nogil:
    """The next `size` bytes, or NULL."""
    if size < 0 or remaining(cursor) < size:
        cursor.at = cursor.end
        cursor.overrun = True
        return NULL
    cursor.at += size
    return cursor.at - size


cdef inline void take_into(Cursor* cursor, void* target, Py_ssize_t size) noexcept nogil:
    cdef const uint8_t* source = take(cursor, size)
    if source != NULL:
        memcpy(target, source, size)


cdef inline uint64_t take_int(Cursor* cursor, int size) noexcept nogil:
    cdef uint64_t number = 0
    take_into(cursor, &number, size)
    return number


cdef inline uint8_t* reserve(Buffer out, Py_ssize_t size) except NULL:
    """Appends `size` bytes for the caller to fill."""
    if out.capacity - out.size <= size:
        out.grow(size)
    out.size += size
    return out.data + out.size - size


cdef inline int put(Buffer out, const void* data, Py_ssize_t size) except -1:
    if size:
        memcpy(reserve(out, size), data, size)
    return 0


cdef inline int put_int(Buffer out, uint64_t number, int size) except -1:
    return put(out, &number, size)


cdef inline int put_decimal(Buffer out, uint64_t number) except -1:
    if number < 10:
        return put_int(out, c"0" + number, 1)
    if number < 100:
        return put_int(out, c"0" + number // 10 | c"0" + number % 10 << 8, 2)
    return put_digits(out, number)


cdef inline int put_varint(Buffer out, uint64_t number) except -1:
    """Seven bits to a byte, lowest first: how ClickHouse writes a length."""
    while number >= 0x80:
        put_int(out, number & 0x7F | 0x80, 1)
        number >>= 7
    return put_int(out, number, 1)


cdef inline int put_text(Buffer out, const char* text) except -1:
    return put(out, text, strlen(text))


cdef inline int put_bytes(Buffer out, bytes data) except -1:
    return put(out, PyBytes_AS_STRING(data), PyBytes_GET_SIZE(data))
