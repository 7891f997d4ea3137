# Replies as hiredis makes them: bytes, int, list, None for nil, and an exception object for an error.
from ..base.buffer cimport Cursor, Span, cursor_over, span_of


cdef inline bint is_error(object reply) noexcept:
    return isinstance(reply, BaseException)


cdef inline Span string_of(object reply) except *:
    """A zero byte follows it in memory, so C's number parsers stop there."""
    if type(reply) is not bytes:
        raise TypeError("Redis's reply is not a string")
    return span_of(<bytes>reply)


cdef inline Cursor cursor_in(object reply) except *:
    return cursor_over(string_of(reply))


cdef inline list pairs_of(object reply):
    """The reply to HGETALL or to ZRANGE WITHSCORES: names and values in turn."""
    if type(reply) is not list or len(<list>reply) % 2:
        raise TypeError("Redis's reply is not a list of pairs")
    return <list>reply
