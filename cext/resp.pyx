"""Redis's replies (RESP2), read in place. Through hiredis, a profile alone would be nineteen Python objects.

A reply travels to its waiter as the bytes that Redis sent, except that nil is None and an error is an exception.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memchr

from .buffer cimport cursor_over, remaining, span_of, take, take_int
from .limits cimport MAX_REDIS_REPLY_BYTES

from hiredis import ProtocolError, ReplyError

cdef enum:
    LINE_END = 0x0A0D
    MAX_DIGITS = 18  # any such number fits in 64 bits


cdef inline int take_line_end(Cursor* cursor) except -1:
    if take_int(cursor, 2) != LINE_END and not cursor.overrun:
        raise ProtocolError("a line of Redis's reply does not end where it should")
    return 0


cdef inline int64_t take_number(Cursor* cursor) except? -1:
    """The rest of a line."""
    cdef bint is_negative = remaining(cursor) and cursor.at[0] == c"-"
    cdef const uint8_t* digits = take(cursor, is_negative) + is_negative
    cdef int64_t number = 0
    while remaining(cursor) and c"0" <= cursor.at[0] <= c"9" and cursor.at - digits < MAX_DIGITS:
        number = 10 * number + take_int(cursor, 1) - c"0"
    take_line_end(cursor)
    return -number if is_negative else number


cdef inline int64_t take_header(Cursor* cursor, char mark) except? -1:
    if <char>take_int(cursor, 1) != mark:
        raise ProtocolError("Redis's reply is not of the kind that the command has")
    return take_number(cursor)


cdef Py_ssize_t reply_size(Span data) except -1:
    """The size of the reply that `data` begins with, or 0 if it is not all here."""
    cdef Cursor cursor = cursor_over(data)
    cdef const uint8_t* line_end
    cdef int64_t length, awaited = 1  # nested arrays need no stack: only where they end matters
    cdef char mark
    while awaited and remaining(&cursor):
        awaited -= 1
        mark = take_int(&cursor, 1)
        if mark == c"$" or mark == c"*":
            length = take_number(&cursor)
            if not -1 <= length <= MAX_REDIS_REPLY_BYTES:
                raise ProtocolError(f"Redis's reply gives a length of {length}")
            if mark == c"*":
                awaited += max(length, 0)
            elif length >= 0:
                take(&cursor, length)
                take_line_end(&cursor)
        elif mark == c":" or mark == c"+" or mark == c"-":
            line_end = <const uint8_t*>memchr(cursor.at, c"\r", remaining(&cursor))
            take(&cursor, remaining(&cursor) if line_end == NULL else line_end - cursor.at)
            take_line_end(&cursor)
        else:
            raise ProtocolError("the answer is not Redis's protocol")
    if not awaited and not cursor.overrun:
        return cursor.at - data.data
    if data.size > MAX_REDIS_REPLY_BYTES:
        raise ProtocolError(f"Redis's reply is over the limit of {MAX_REDIS_REPLY_BYTES} bytes")
    return 0


cdef object reply_object(Span reply):
    """`reply` is whole."""
    if reply.data[0] == c"-":
        return ReplyError(reply.data[1:reply.size - 2].decode(errors="replace"))
    return None if reply.data[0] in b"$*" and reply.data[1] == c"-" else reply.data[:reply.size]


cdef inline Cursor cursor_in(object reply) except *:
    if type(reply) is not bytes:
        raise ProtocolError("Redis's reply is nil where the command's never is")
    return cursor_over(span_of(<bytes>reply))


cdef int64_t integer_of(object reply) except? -1:
    cdef Cursor cursor = cursor_in(reply)
    return take_header(&cursor, c":")


cdef Cursor string_of(object reply) except *:
    cdef Cursor cursor = cursor_in(reply)
    return cursor_over(take_string(&cursor))


cdef Cursor elements_of(object reply) except *:
    """Call `take_string` while anything remains."""
    cdef Cursor cursor = cursor_in(reply)
    take_header(&cursor, c"*")
    return cursor


cdef Span take_string(Cursor* elements) except *:
    """A line end follows the string in memory, so C's number parsers stop there."""
    cdef Py_ssize_t size = take_header(elements, c"$")
    cdef const uint8_t* data = take(elements, size)
    if take(elements, 2) == NULL:
        raise ProtocolError("Redis's reply lacks a string")
    return Span(data, size)
