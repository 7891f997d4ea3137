"""An event's ID: the time, a dot, and in base64 the visitor and suffix, masked, and their signature.

The mask comes from the signature, as in SIV, so a site that hides results shows the browser nothing here.
"""

cimport cython
from libc.string cimport memcpy

from ..base.buffer cimport put_base64, put_decimal, put_int
from ..base.visitor cimport VISITOR_BYTES

import re
from binascii import a2b_base64
from hashlib import blake2b
from hmac import compare_digest

cdef enum:
    SEALED_BYTES = VISITOR_BYTES + 4  # the visitor and the suffix

cdef object EVENT_ID = re.compile(r"([1-9][0-9]{0,14})\.([A-Za-z0-9_-]{43})")


@cython.final
cdef class EventIds:
    """A site's event IDs, to and from (visitor_id, timestamp, suffix)."""

    def __init__(self, bytes hash_key not None):
        keys = blake2b(b"event IDs", key=hash_key, digest_size=32).digest()
        self.sign, self.stream = SipHash(keys[:16]), SipHash(keys[16:])
        cdef bytes account_key = blake2b(b"accounts", key=hash_key, digest_size=sizeof(CipherKey)).digest()
        memcpy(&self.account_key, <const char*>account_key, sizeof(CipherKey))

    cdef int put(self, Buffer out, const VisitorId* visitor, int64_t time_ms, uint32_t suffix) except -1:
        cdef uint8_t[SEALED_BYTES + 8] body
        memcpy(body, visitor.text, VISITOR_BYTES)
        memcpy(&body[VISITOR_BYTES], &suffix, 4)
        memcpy(&body[SEALED_BYTES], &time_ms, 8)
        cdef uint64_t signature = self.sign.of(body, sizeof(body))
        memcpy(&body[SEALED_BYTES], &signature, 8)
        self._mask(signature, time_ms, body)
        put_decimal(out, time_ms)
        put_int(out, c".", 1)
        return put_base64(out, body, sizeof(body))

    cdef int veil(self, Address* address, int64_t time_ms, uint32_t suffix) except -1:
        """Masks an event's address, or unmasks it."""
        cdef uint64_t[2] mask
        cdef uint64_t[2] block = [0, <uint64_t>time_ms << 2 | 3]  # no ID's mask uses a fourth block
        cdef int i
        for i in range(2):
            block[0] = <uint64_t>suffix << 1 | i
            mask[i] = self.stream.of(block, sizeof(block))
        for i in range(16):
            address.octets[i] ^= (<uint8_t*>mask)[i]
        return 0

    cdef int _mask(self, uint64_t signature, int64_t time_ms, uint8_t* sealed) except -1:
        cdef uint64_t[3] mask
        cdef uint64_t[2] block = [signature, 0]
        cdef int i
        for i in range(3):
            block[1] = <uint64_t>time_ms << 2 | i
            mask[i] = self.stream.of(block, sizeof(block))
        for i in range(SEALED_BYTES):
            sealed[i] ^= (<uint8_t*>mask)[i]
        return 0

    def format(self, str visitor_id, int64_t timestamp, uint32_t suffix):
        cdef Buffer out = Buffer()
        cdef bytes visitor = visitor_id.encode("latin-1")
        if len(visitor) != VISITOR_BYTES:
            raise ValueError("a visitor ID is 20 letters and digits")
        self.put(out, <const VisitorId*><const char*>visitor, timestamp, suffix)
        return out.drain().decode()

    def parse(self, str event_id):
        """None unless this site issued the ID, spelled exactly so."""
        found = EVENT_ID.fullmatch(event_id)
        if found is None:
            return None
        cdef int64_t timestamp = int(found[1])
        cdef bytes decoded = a2b_base64(found[2].replace("-", "+").replace("_", "/") + "=")
        cdef uint8_t[SEALED_BYTES + 8] body
        cdef uint64_t signature
        cdef uint32_t suffix
        memcpy(body, <const char*>decoded, sizeof(body))
        memcpy(&signature, &body[SEALED_BYTES], 8)
        self._mask(signature, timestamp, body)
        memcpy(&suffix, &body[VISITOR_BYTES], 4)
        cdef Buffer genuine = Buffer()
        self.put(genuine, <const VisitorId*>body, timestamp, suffix)
        if not compare_digest(genuine.drain(), event_id.encode()):
            return None
        return body[:VISITOR_BYTES].decode("latin-1"), timestamp, suffix
