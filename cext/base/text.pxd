# Searching a Span of ASCII.

from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcmp, strlen

from .buffer cimport Span


cdef inline bint starts_with(Span text, const char* word) noexcept:
    return text.size >= <Py_ssize_t>strlen(word) and memcmp(text.data, word, strlen(word)) == 0


cdef inline bint equals(Span text, const char* word) noexcept:
    return text.size == <Py_ssize_t>strlen(word) and memcmp(text.data, word, text.size) == 0


cdef inline Span after(Span text, const char* part) noexcept:
    """What follows the first `part`; a null span if there is none. In texts this short, memmem is slower."""
    cdef Py_ssize_t size = strlen(part)
    cdef const uint8_t* found
    while text.size >= size:
        found = <const uint8_t*>memchr(text.data, part[0], text.size - size + 1)
        if found == NULL:
            break
        text = Span(found + 1, text.data + text.size - found - 1)
        if memcmp(found, part, size) == 0:
            return Span(found + size, text.size + 1 - size)
    return Span(NULL, 0)


cdef inline bint contains(Span text, const char* part) noexcept:
    return after(text, part).data != NULL


cdef inline bint is_digit(uint8_t byte) noexcept:
    return c"0" <= byte <= c"9"


cdef inline bint is_letter(uint8_t byte) noexcept:
    return c"a" <= byte | 0x20 <= c"z"


cdef inline Span trimmed(Span text) noexcept:
    while text.size and text.data[0] == c" ":
        text = Span(text.data + 1, text.size - 1)
    while text.size and text.data[text.size - 1] == c" ":
        text.size -= 1
    return text
