"""Rows on their way from the event loop to the flush thread."""

cimport cython

from ..base.limits cimport BATCH_EVENTS, MAX_QUEUED_BYTES
from .row cimport put_row


@cython.final
cdef class Batcher:
    """No method releases the GIL, so none needs a lock."""

    def __init__(self, on_full):
        self.rows = Buffer()
        self.batches = []
        self.on_full = on_full

    def mirror_in(self, Mirror mirror not None):
        """Call it before the first row."""
        self.mirror, self.taken_until = mirror, mirror.marks.end
        mirror.mark_spooled(self.taken_until)  # what a dead worker left there never will be

    cdef int add(self, Result result) except -1:
        if self.queued_bytes + self.rows.size > MAX_QUEUED_BYTES:
            self.dropped += 1
            return 0
        cdef Py_ssize_t start = self.rows.size
        put_row(self.rows, result)
        if self.mirror is not None:
            self.mirror.add(self.rows.data + start, self.rows.size - start)
        self.count += 1
        if self.count == BATCH_EVENTS:
            self._cut()
            self.on_full()
        return 0

    cdef int _cut(self) except -1:
        if self.count:
            self.queued_bytes += self.rows.size
            self.batches.append((self.rows.drain(), self.count))
            self.count = 0
        return 0

    def take(self, bint unfinished):
        """The waiting batches as (rows, count), and how many events were dropped since the last call.

        The caller has dealt with those of the last call.
        """
        if unfinished:
            self._cut()
        if self.mirror is not None:
            self.mirror.mark_spooled(self.taken_until)
            self.taken_until = self.mirror.marks.end - self.rows.size
        taken = self.batches, self.dropped
        self.batches, self.dropped, self.queued_bytes = [], 0, 0
        return taken
