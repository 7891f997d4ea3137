cimport cython


cdef class Sender:
    cdef bint is_queued

    cdef int flush(self) except -1


@cython.final
cdef class Outbox:
    cdef object loop
    cdef list first
    cdef list to_redis
    cdef list to_clients
    cdef bint is_scheduled

    cdef int enqueue(self, Sender sender, bint is_to_redis) except -1
    cdef int enqueue_first(self, Sender sender) except -1
    cdef int _join(self, list queue, Sender sender) except -1
