"""An event: its ID, and its row, packed once as ClickHouse's RowBinary."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from .address cimport Address, put_address, range_of
from .buffer cimport Span, put, put_base64, put_decimal, put_int
from .digest cimport siphash
from .limits cimport BATCH_EVENTS, MAX_QUEUED_BYTES
from .normalize cimport Normalizer
from .resolve cimport Verdict
from .search cimport Search
from .signals cimport LINKED_ID, TAGS, URL, at
from .site cimport event_keys
from .token cimport CERTAIN, NEW_MATCH, VISITOR_BYTES

import base64
import hmac
import re

MATCHES = ("new", "token", "hardware", "software")
_MATCH = "Enum8(%s)" % ", ".join([f"'{name}' = {number}" for number, name in enumerate(MATCHES, start=1)])

# The one definition of the columns, in the order in which `pack` writes them.
COLUMNS = (
    ("site", "UInt32"),
    ("visitor_id", "FixedString(20)"),
    ("timestamp", "UInt64"),  # milliseconds, like every time here
    ("suffix", "UInt32"),  # tells apart a visitor's events in one millisecond
    ("match", _MATCH),
    ("confidence", "Float32"),
    ("first_seen_at", "UInt64"),
    ("last_seen_at", "UInt64"),
    ("lineage", "UInt64"),
    ("joined", _MATCH),  # how the lineage first joined the visitor
    ("degraded", "UInt8"),
    ("replayed", "UInt8"),
    ("crowd", "UInt8"),  # a link was refused because twins are known here
    ("agreed", "UInt64"),  # a bit per signal
    ("changed", "UInt64"),
    ("candidate_confidence", "Float32"),
    ("candidate_id", "String"),  # the best candidate of a refused link
    ("reasons", "String"),  # see Search.put_reasons
    ("screen_width", "UInt16"),
    ("screen_height", "UInt16"),
    ("ip_address", "String"),
    ("linked_id", "String"),
    ("tags", "String"),  # a JSON object, or empty
    ("url", "String"),
    ("user_agent", "String"),
    ("os_version", "String"),
    ("model", "String"),
    ("gpu_renderer", "String"),
    ("timezone", "String"),
)

cdef enum:
    SEALED_BYTES = VISITOR_BYTES + 4  # the visitor and the suffix

cdef object EVENT_ID = re.compile(r"([1-9][0-9]{0,14})\.([A-Za-z0-9_-]{43})")
cdef Buffer field = Buffer()


cdef void mask(const EventKeys* keys, uint64_t signature, int64_t time_ms, uint8_t* sealed) noexcept:
    cdef uint64_t[3] stream
    cdef uint64_t[2] block = [signature, 0]
    cdef int i
    for i in range(3):
        block[1] = <uint64_t>time_ms << 2 | i
        stream[i] = siphash(keys.mask, <uint8_t*>block, 16)
    for i in range(SEALED_BYTES):
        sealed[i] ^= (<uint8_t*>stream)[i]


cdef int put_event_id(
    Buffer out, const EventKeys* keys, const VisitorId* visitor, int64_t time_ms, uint32_t suffix
) except -1:
    """The time, a dot, and in base64 the visitor and suffix, masked, and their signature.

    The mask comes from the signature, as in SIV, so a site that hides results shows the browser nothing here.
    """
    cdef uint8_t[SEALED_BYTES + 8] body
    memcpy(body, visitor.text, VISITOR_BYTES)
    memcpy(&body[VISITOR_BYTES], &suffix, 4)
    memcpy(&body[SEALED_BYTES], &time_ms, 8)
    cdef uint64_t signature = siphash(keys.sign, body, sizeof(body))
    memcpy(&body[SEALED_BYTES], &signature, 8)
    mask(keys, signature, time_ms, body)
    put_decimal(out, time_ms)
    put_int(out, c".", 1)
    return put_base64(out, body, sizeof(body))


@cython.final
cdef class EventIds:
    """A site's event IDs, to and from (visitor_id, timestamp, suffix)."""

    cdef EventKeys keys

    def __init__(self, bytes hash_key):
        self.keys = event_keys(hash_key)

    def format(self, str visitor_id, int64_t timestamp, uint32_t suffix):
        cdef Buffer out = Buffer()
        cdef bytes visitor = visitor_id.encode("latin-1")
        if len(visitor) != VISITOR_BYTES:
            raise ValueError("a visitor ID is 20 letters and digits")
        put_event_id(out, &self.keys, <const VisitorId*><const char*>visitor, timestamp, suffix)
        return out.drain().decode()

    def parse(self, str event_id):
        """None unless this site issued the ID, spelled exactly so."""
        found = EVENT_ID.fullmatch(event_id)
        if found is None:
            return None
        timestamp = int(found[1])
        cdef bytearray body = bytearray(base64.urlsafe_b64decode(found[2] + "="))
        mask(&self.keys, int.from_bytes(body[SEALED_BYTES:], "little"), timestamp, body)
        visitor_id = body[:VISITOR_BYTES].decode("latin-1")
        suffix = int.from_bytes(body[VISITOR_BYTES:SEALED_BYTES], "little")
        genuine = hmac.compare_digest(self.format(visitor_id, timestamp, suffix), event_id)
        return (visitor_id, timestamp, suffix) if genuine else None


cdef inline int put_string(Buffer out, Span text) except -1:
    cdef uint64_t size = text.size
    while size >= 0x80:
        put_int(out, size & 0x7F | 0x80, 1)
        size >>= 7
    put_int(out, size, 1)
    return put(out, text.data, text.size)


cdef inline int put_float(Buffer out, float number) except -1:
    return put(out, &number, 4)


cdef int pack(Buffer out, Resolution resolution, uint32_t suffix) except -1:
    cdef const Verdict* verdict = &resolution.verdict
    cdef Normalizer normalizer = resolution.normalizer
    cdef Search search = resolution.search
    cdef bint refused = verdict.match == NEW_MATCH and search.best != NULL
    cdef Address address = resolution.address
    cdef int[8] texts = [LINKED_ID, TAGS, URL, at.user_agent, at.os_version, at.model, at.gpu_renderer, at.timezone]
    cdef int position
    put_int(out, resolution.site.id, 4)
    put(out, verdict.identity.visitor.text, VISITOR_BYTES)
    put_int(out, resolution.visit.now_ms, 8)
    put_int(out, suffix, 4)
    put_int(out, verdict.match, 1)
    put_float(out, <float>verdict.confidence / CERTAIN)
    put_int(out, verdict.identity.first_seen_ms, 8)
    put_int(out, verdict.last_seen_ms, 8)
    put_int(out, verdict.identity.lineage, 8)
    put_int(out, verdict.identity.joined, 1)
    put_int(out, verdict.degraded, 1)
    put_int(out, verdict.replayed, 1)
    put_int(out, refused and search.crowded, 1)
    put_int(out, verdict.agreed, 8)
    put_int(out, verdict.changed, 8)
    put_float(out, search.probability if refused else 0)
    put_string(out, Span(&search.best.profile.visitor.text[0], VISITOR_BYTES) if refused else Span(NULL, 0))
    field.size = 0
    if search is not None:
        search.put_reasons(field)
    put_string(out, Span(field.data, field.size))
    put_int(out, normalizer.signals.ordinal[at.screen_width], 2)
    put_int(out, normalizer.signals.ordinal[at.screen_height], 2)
    if resolution.site.truncate_addresses:
        address = range_of(&address)
    field.size = 0
    put_address(field, &address)
    put_string(out, Span(field.data, field.size))
    for position in texts:
        put_string(out, normalizer.text(position))
    return 0


@cython.final
cdef class Batcher:
    """Rows on their way from the event loop to the flush thread. No method releases the GIL, so none needs a lock."""

    def __init__(self, on_full):
        self.rows = Buffer()
        self.batches = []
        self.on_full = on_full

    cdef int add(self, Resolution resolution, uint32_t suffix) except -1:
        if self.queued_bytes + self.rows.size > MAX_QUEUED_BYTES:
            self.dropped += 1
            return 0
        pack(self.rows, resolution, suffix)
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
        """The waiting batches as (rows, count), and how many events were dropped since the last call."""
        if unfinished:
            self._cut()
        taken = self.batches, self.dropped
        self.batches, self.dropped, self.queued_bytes = [], 0, 0
        return taken
