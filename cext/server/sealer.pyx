"""Sealed results: an event that only the site's backend can read, in the format of Fingerprint's SDKs."""

cimport cython
from libc.stdint cimport uint8_t

from ..base.buffer cimport Span, put, put_int, put_text, reserve
from ..base.system cimport fill_random
from ..crypto.aead cimport NONCE_BYTES, TAG_BYTES, as_key, seal
from ..crypto.openssl cimport EVP_EncodeBlock
from ..events.row cimport put_row

cdef enum:
    HEADER_BYTES = 4
    MAX_BLOCK_BYTES = 65535

cdef Buffer row = Buffer(), event_id = Buffer(), event = Buffer(), sealed = Buffer()


cdef int put_deflated(Buffer out, Span text) except -1:
    """The format demands deflate, but these are its stored blocks, which compress nothing.

    Otherwise a browser could put guesses into its tags, and tell from the length which of them the event repeats.
    """
    cdef Py_ssize_t size
    while text.size:
        size = min(text.size, <Py_ssize_t>MAX_BLOCK_BYTES)
        put_int(out, size == text.size, 1)
        put_int(out, size, 2)
        put_int(out, ~size, 2)
        put(out, text.data, size)
        text = Span(text.data + size, text.size - size)
    return 0


@cython.final
cdef class Sealer:
    def __init__(self, keys, EventJson json not None):
        """`keys` are the site's key in use, and then any that is yet to start."""
        latest = keys[len(keys) - 1]
        self.old_key, self.new_key, self.switch_ms = as_key(keys[0].key)[0], as_key(latest.key)[0], latest.starts_at
        self.json = json

    cdef int add_to(self, Buffer answer, Result result, EventIds ids) except -1:
        """`answer` holds a JSON object."""
        row.size = event_id.size = event.size = sealed.size = 0
        put_row(row, result)
        ids.put(event_id, &result.visitor_id, result.timestamp, result.suffix)
        self.json.write(event, Span(row.data, row.size), Span(event_id.data, event_id.size))

        put(sealed, b"\x9e\x85\xdc\xed", HEADER_BYTES)
        fill_random(reserve(sealed, NONCE_BYTES), NONCE_BYTES)
        put_deflated(sealed, Span(event.data, event.size))
        cdef const uint8_t* end = reserve(sealed, TAG_BYTES)
        cdef uint8_t* nonce = sealed.data + <int>HEADER_BYTES
        cdef uint8_t* text = nonce + <int>NONCE_BYTES
        cdef const CipherKey* key = &self.new_key if result.timestamp >= self.switch_ms else &self.old_key
        seal(key, nonce, Span(nonce, 0), Span(text, end - text), text)

        answer.size -= 1  # the closing brace
        put_text(answer, ',"sealed_result":"')
        EVP_EncodeBlock(reserve(answer, (sealed.size + 2) // 3 * 4 + 1), sealed.data, sealed.size)
        answer.size -= 1  # OpenSSL's terminator
        return put_text(answer, '"}')
