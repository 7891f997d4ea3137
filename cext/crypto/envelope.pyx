"""Stage 1: body chunks, cut anywhere, to authenticated records. docs/wire-format.md has the layout."""

cimport cython
from libc.stdint cimport uint8_t

from ..base.buffer cimport (
    Buffer, Cursor, Span, cursor_over, put, put_bytes, remaining, reserve, take, take_int, take_into,
)
from ..base.limits cimport MAX_CREDENTIAL_BYTES, MAX_RECORD_BYTES, MAX_RECORDS
from .aead cimport NONCE_BYTES, TAG_BYTES, unseal

from ..base.errors import malformed, too_large

cdef enum:
    ENVELOPE_VERSION = 1
    HEADER_FIXED_BYTES = 32
    RECORD_FIXED_BYTES = 5 + NONCE_BYTES

# A chunk's records are parsed before the next chunk is opened, so all requests share one place for plaintext.
cdef uint8_t[MAX_RECORDS * MAX_RECORD_BYTES] opened


cdef invalid(message):
    return malformed("envelope_invalid", message)


@cython.final
@cython.no_gc
cdef class Envelope:
    def __cinit__(self):
        self.associated, self.partial = Buffer.__new__(Buffer), Buffer.__new__(Buffer)

    cdef void restart(self, bytes site_key) noexcept:
        """Call it before each body."""
        self.site_key = site_key
        self.associated.size = self.partial.size = self.records = self.ended = 0

    cdef bint read_header(self, Cursor* chunk) except -1:
        """Whether this chunk ends the header. The caller must then set `key`."""
        cdef Span part = Span(NULL, 0) if self.associated.size else self._gather(chunk)
        if part.data == NULL:
            return False
        cdef Cursor cursor = cursor_over(part)
        take(&cursor, 1)
        cdef int kind = take_int(&cursor, 1)
        if kind != FIRST_CONTACT and kind != WITH_TOKEN:
            raise invalid("the envelope is of an unknown kind")
        self.header.kind = <Kind>kind
        self.header.key_id = take_int(&cursor, 4)
        take_into(&cursor, self.header.random, 16)
        self.header.client_ms = take_int(&cursor, 8)
        self.credential = Span(part.data + HEADER_FIXED_BYTES, part.size - HEADER_FIXED_BYTES)
        put(self.associated, part.data, part.size)
        put_bytes(self.associated, self.site_key)
        reserve(self.associated, 2)
        return True

    cdef int open_records(self, Cursor* chunk) except -1:
        """Consumes what `read_header` has left of the chunk."""
        cdef uint8_t* plain = opened
        cdef Span part
        while remaining(chunk):
            if self.ended:
                raise invalid("bytes follow the last record")
            part = self._gather(chunk)
            if part.data != NULL:
                plain += self._open_record(part, plain)
        return 0

    cdef int finish(self) except -1:
        if not self.ended:
            raise invalid("the envelope ends before its last record")
        return 0

    cdef Py_ssize_t _part_size(self, Span start) except -1:
        """The size of the part that begins with these bytes, or of its fixed fields if they are not all here."""
        cdef Cursor cursor = cursor_over(start)
        cdef int first = take_int(&cursor, 1)
        cdef Py_ssize_t size
        if not self.associated.size:
            if first != ENVELOPE_VERSION:
                raise invalid(f"the body is not an envelope of version {ENVELOPE_VERSION}")
            take(&cursor, HEADER_FIXED_BYTES - 3)
            size = take_int(&cursor, 2)
            if size > MAX_CREDENTIAL_BYTES:
                raise invalid("the credential is too long")
            return HEADER_FIXED_BYTES + size
        size = take_int(&cursor, 4)
        if size > MAX_RECORD_BYTES:
            raise too_large("a record", MAX_RECORD_BYTES)
        return RECORD_FIXED_BYTES + size

    cdef Span _gather(self, Cursor* chunk) except *:
        """The next whole part, copied only if it spans chunks; a null span until it is whole."""
        cdef Py_ssize_t size, wanted
        if remaining(chunk) == 0:
            return Span(NULL, 0)
        if self.partial.size == 0:
            size = self._part_size(Span(chunk.at, remaining(chunk)))
            if size <= remaining(chunk):
                return Span(take(chunk, size), size)
        else:
            size = self._part_size(Span(self.partial.data, self.partial.size))
        while remaining(chunk):
            wanted = min(size - self.partial.size, remaining(chunk))
            put(self.partial, take(chunk, wanted), wanted)
            size = self._part_size(Span(self.partial.data, self.partial.size))
            if self.partial.size == size:
                self.partial.size = 0
                return Span(self.partial.data, size)
        return Span(NULL, 0)

    cdef int _open_record(self, Span part, uint8_t* plain) except -1:
        """Returns the size of its plaintext."""
        cdef uint8_t last = part.data[0]
        cdef Span sealed = Span(part.data + RECORD_FIXED_BYTES, part.size - RECORD_FIXED_BYTES)
        cdef Span associated = Span(self.associated.data, self.associated.size)
        if self.records == MAX_RECORDS:
            raise too_large("the envelope", MAX_RECORDS, "records")
        self.associated.data[associated.size - 2] = self.records
        self.associated.data[associated.size - 1] = last
        if last > 1 or not unseal(&self.key, part.data + 5, associated, sealed, plain):
            raise invalid("a record does not authenticate")
        self.plaintexts[self.records] = Span(plain, sealed.size - TAG_BYTES)
        self.records += 1
        self.ended = last
        return sealed.size - TAG_BYTES
