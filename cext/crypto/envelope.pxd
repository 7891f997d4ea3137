cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from ..base.buffer cimport Buffer, Cursor, Span
from .aead cimport CipherKey

cdef enum Kind:
    FIRST_CONTACT = 1, WITH_TOKEN

cdef enum Part:
    NOTHING, HEADER, RECORD

cdef struct Header:
    Kind kind
    uint32_t key_id
    uint64_t[2] random
    int64_t client_ms


@cython.final
cdef class Envelope:
    cdef Header header
    cdef Span credential  # valid until the next call
    cdef Span plaintext  # likewise
    cdef CipherKey key
    cdef int records
    cdef bint ended

    cdef bytes site_key
    cdef Buffer associated
    cdef Buffer partial

    cdef Part advance(self, Cursor* chunk) except *
    cdef int finish(self) except -1

    cdef Py_ssize_t _part_size(self, Span start) except -1
    cdef Span _gather(self, Cursor* chunk) except *
    cdef int _read_header(self, Span part) except -1
    cdef int _open_record(self, Span part) except -1


cdef Envelope envelope_for(bytes site_key)
