"""The growable byte writer, and the encodings that several stages write."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

cdef const char* BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"


@cython.final
cdef class Buffer:
    def __cinit__(self):
        self.data = self.own
        self.capacity = sizeof(self.own)

    def __dealloc__(self):
        if self.data != self.own:
            free(self.data)

    cdef int grow(self, Py_ssize_t extra) except -1:
        cdef Py_ssize_t capacity = max(2 * self.capacity, self.size + extra + 1)
        cdef bint is_own = self.data == self.own
        cdef uint8_t* data = <uint8_t*>realloc(NULL if is_own else self.data, capacity)
        if data == NULL:
            raise MemoryError
        if is_own:
            memcpy(data, self.own, self.size)
        self.data = data
        self.capacity = capacity
        return 0

    cdef bytes drain(self):
        """The contents, leaving the buffer empty."""
        cdef bytes contents = PyBytes_FromStringAndSize(<char*>self.data, self.size)
        self.size = 0
        return contents


cdef int put_digits(Buffer out, uint64_t number) except -1:
    """`put_decimal` for a number that is not 0."""
    cdef char[20] digits
    cdef int start = 20
    while number:
        start -= 1
        digits[start] = c"0" + number % 10
        number //= 10
    return put(out, &digits[start], 20 - start)


cdef int put_base64(Buffer out, const uint8_t* data, Py_ssize_t size) except -1:
    """URL-safe and unpadded."""
    cdef uint8_t* target = reserve(out, (size * 4 + 2) // 3)
    cdef uint32_t bits = 0
    cdef int held = 0
    cdef Py_ssize_t i
    for i in range(size):
        bits = bits << 8 | data[i]
        held += 8
        while held >= 6:
            held -= 6
            target[0] = BASE64[bits >> held & 63]
            target += 1
    if held:
        target[0] = BASE64[bits << (6 - held) & 63]
    return 0
