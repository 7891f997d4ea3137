cimport cython
from libc.stdint cimport int64_t, uint16_t, uint32_t

from ..base.address cimport Address
from ..base.buffer cimport Buffer
from ..base.outbox cimport Outbox, Sender
from ..events.result cimport Result
from .site cimport Site

cdef enum:
    OPEN_BATCHES = 8
    SHARE_SLOTS = 131072  # visitors that have the same one have one share between them


@cython.final
cdef class Batch:
    cdef Site site
    cdef int64_t timestamp
    cdef uint32_t first_suffix
    cdef int size
    cdef Buffer records


@cython.final
cdef class Verdicts(Sender):
    cdef Outbox outbox
    cdef list batches
    cdef int open_batches
    cdef uint16_t[SHARE_SLOTS] shares  # how much of theirs visitors have used in this period
    cdef int64_t period

    cdef int keep(self, Site site, Result result, const Address* address) except -1
    cdef Batch _batch_for(self, Site site, Result result)
