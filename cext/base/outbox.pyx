"""One write per socket per turn of the event loop, however many requests the turn served. Redis may get more."""

cimport cython


cdef class Sender:
    cdef int flush(self) except -1:
        raise NotImplementedError


cdef int flush_all(list senders) except -1:
    cdef Sender sender
    cdef Py_ssize_t done = 0
    try:
        while done < len(senders):  # flushing may queue more
            sender = <Sender>senders[done]
            done += 1
            sender.is_queued = False
            sender.flush()
    finally:
        del senders[:done]
    return 0


@cython.final
cdef class Outbox:
    def __init__(self, loop):
        self.loop = loop
        self.first = []
        self.to_redis = []
        self.to_clients = []

    cdef int enqueue(self, Sender sender, bint is_to_redis) except -1:
        return self._join(self.to_redis if is_to_redis else self.to_clients, sender)

    cdef int enqueue_first(self, Sender sender) except -1:
        """For one that gathers a command, which then leaves with the others."""
        return self._join(self.first, sender)

    cdef int _join(self, list queue, Sender sender) except -1:
        if not sender.is_queued:
            sender.is_queued = True
            queue.append(sender)
        if not self.is_scheduled:
            self.is_scheduled = True
            self.loop.call_soon(self.flush)
        return 0

    def flush(self):
        """Redis first: a visit's write is on its way before the browser can send the next visit, or a copy."""
        try:
            flush_all(self.first)
            flush_all(self.to_redis)
            flush_all(self.to_clients)
        finally:
            self.is_scheduled = bool(self.first or self.to_redis or self.to_clients)
            if self.is_scheduled:
                self.loop.call_soon(self.flush)
