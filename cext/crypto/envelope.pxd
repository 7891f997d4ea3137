cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from ..base.buffer cimport Buffer, Cursor, Span
from ..base.limits cimport MAX_RECORDS
from .aead cimport CipherKey

cdef enum Kind:
    FIRST_CONTACT = 1, WITH_TOKEN

cdef struct Header:
    Kind kind
    uint32_t key_id
    uint64_t[2] random
    int64_t client_ms


@cython.final
cdef class Envelope:
    cdef Header header
    cdef Span credential  # valid until the next call
    cdef Span[MAX_RECORDS] plaintexts  # valid until any envelope next opens records
    cdef CipherKey key
    cdef int records
    cdef bint ended

    cdef bytes site_key
    cdef Buffer associated  # empty until the header is read
    cdef Buffer partial

    cdef void restart(self, bytes site_key) noexcept
    cdef bint read_header(self, Cursor* chunk) except -1
    cdef int open_records(self, Cursor* chunk) except -1
    cdef int finish(self) except -1

    cdef Py_ssize_t _part_size(self, Span start) except -1
    cdef Span _gather(self, Cursor* chunk) except *
    cdef int _open_record(self, Span part, uint8_t* plain) except -1
