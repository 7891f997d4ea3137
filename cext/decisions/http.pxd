cimport cython


@cython.final
cdef class Request:
    cdef readonly bytes method  # None until the head is whole
    cdef readonly bytes target
    cdef readonly list headers  # the names in lower case
    cdef readonly object body
    cdef readonly bint keep_alive
    cdef bytes authorization, idempotency_key  # the first of two counts
    cdef bint expects_continue, names_connection
