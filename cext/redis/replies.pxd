# Replies as hiredis makes them: bytes, int, list, None for nil, and an exception object for an error.
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport Py_TYPE, PyTypeObject

from ..base.buffer cimport Cursor, Span, cursor_over, span_of


cdef inline bint is_error(object reply) noexcept:
    return isinstance(reply, BaseException)


cdef inline Cursor cursor_in(object reply) except *:
    if type(reply) is not bytes:
        raise TypeError("Redis's reply is not a string")
    return cursor_over(span_of(<bytes>reply))


cdef inline list pairs_of(object reply):
    """The reply to HGETALL: names and values in turn, all of them strings."""
    cdef Py_ssize_t i
    if type(reply) is not list or len(<list>reply) % 2:
        raise TypeError("Redis's reply is not a list of pairs")
    for i in range(len(<list>reply)):
        if Py_TYPE(<object>PyList_GET_ITEM(reply, i)) != <PyTypeObject*>bytes:
            raise TypeError("Redis's reply holds something other than strings")
    return <list>reply


cdef inline Span string_at(list pairs, Py_ssize_t i) noexcept:
    """Of what `pairs_of` returned. A zero byte follows it in memory, so C's number parsers stop there."""
    return span_of(<bytes>PyList_GET_ITEM(pairs, i))
