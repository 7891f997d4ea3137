"""Verdicts: what a decision needs of an event, kept in Redis for as long as the event is good for one.

A visitor's verdicts are a list, newest first. The linked ID that the browser sent comes last, encrypted.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from ..base.address cimport put_address, range_of
from ..base.buffer cimport Buffer, Cursor, Span, put, put_int, reserve, take, take_int, take_into
from ..base.limits cimport KEPT_VERDICTS, MAX_VERDICT_CLAIM_BYTES
from ..base.system cimport fill_random
from ..crypto.aead cimport NONCE_BYTES, TAG_BYTES, seal, unseal
from ..events.event_id cimport EventIds
from ..events.result cimport Text
from ..redis.keys cimport VERDICTS_KEY, Key, visitor_key
from ..redis.replies cimport cursor_in

from ..events.result import MATCHES

cdef enum:
    RENEWED_EVERY_MS = 60000

cdef enum Mark:
    DEGRADED = 1
    REPLAYED = 2
    TRUNCATED = 4  # the site stores no whole address, so this one is masked

cdef tuple TEXTS = ("country_code", "bot_name", "bot_provider", "bot_category", "bot_identity")
cdef Buffer record = Buffer()


cdef inline int put_piece(Result result, Text text) except -1:
    put_int(record, text.size, 2)
    return put(record, result.texts.data + text.start, text.size)


cdef int pack(Site site, Result result, const Address* address) except -1:
    cdef Address kept = address[0]
    if site.truncate_addresses:
        site.event_ids.veil(&kept, result.timestamp, result.suffix)
    record.size = 0
    put_int(record, result.timestamp, 6)
    put_int(record, result.suffix, 4)
    put_int(record, DEGRADED * result.degraded | REPLAYED * result.replayed | TRUNCATED * site.truncate_addresses, 1)
    put(record, kept.octets, sizeof(kept))
    put_int(record, result.match, 1)
    put_int(record, result.joined, 1)
    put(record, &result.confidence, 4)
    put_int(record, result.first_seen_at, 6)
    put_int(record, result.last_seen_at, 6)
    put_int(record, result.measured, 4)
    put_int(record, result.flags, 4)
    put_int(record, result.suspect_score, 2)
    put_int(record, result.asn, 4)
    put_int(record, result.findings.count, 1)
    put(record, result.texts.data + result.findings.start, result.findings.size)
    put(record, result.texts.data + result.finding_points.start, result.finding_points.size)
    put_piece(result, result.country_code)
    put_piece(result, result.bot_name)
    put_piece(result, result.bot_provider)
    put_piece(result, result.bot_category)
    put_piece(result, result.bot_identity)
    if 0 < result.linked_id.size <= MAX_VERDICT_CLAIM_BYTES:
        put_account(site.event_ids, Span(result.texts.data + result.linked_id.start, result.linked_id.size))
    return 0


cdef int put_account(EventIds ids, Span name) except -1:
    cdef uint8_t* nonce = reserve(record, NONCE_BYTES + name.size + TAG_BYTES)
    fill_random(nonce, NONCE_BYTES)
    return seal(&ids.account_key, nonce, Span(nonce, 0), name, nonce + NONCE_BYTES)


cdef str take_account(EventIds ids, Cursor* cursor):
    cdef uint8_t[MAX_VERDICT_CLAIM_BYTES] name
    cdef Py_ssize_t size = cursor.end - cursor.at - NONCE_BYTES - TAG_BYTES
    if cursor.at == cursor.end:
        return ""
    if not 0 < size <= MAX_VERDICT_CLAIM_BYTES or not unseal(
        &ids.account_key, cursor.at, Span(cursor.at, 0), Span(cursor.at + NONCE_BYTES, size + TAG_BYTES), name
    ):
        raise ValueError("the verdict is damaged")
    return name[:size].decode("utf-8", "replace")


cdef int renew(Site site, const Key* key) except -1:
    site.store.begin("EXPIRE", key, 1)
    site.store.integer(site.event_lifetime_s + RENEWED_EVERY_MS // 1000)
    return site.store.write(None, 0)


cdef int push_verdict(Site site, Result result, const Address* address, Waiter waiter, int tag) except -1:
    """The waiter passes the reply to `tend_verdicts`."""
    cdef Key key = visitor_key(VERDICTS_KEY, site.id, &result.visitor_id)
    pack(site, result, address)
    site.store.begin("LPUSH", &key, 1)
    site.store.argument(record.data, record.size)
    site.store.write(waiter, tag)
    return renew(site, &key) if is_renewal_due(site, result) else 0


cdef inline bint is_renewal_due(Site site, Result result) noexcept:
    return result.last_seen_at // RENEWED_EVERY_MS != result.timestamp // RENEWED_EVERY_MS or site.store.is_moving


cdef int tend_verdicts(Site site, Result result, object reply) except -1:
    cdef int64_t length = reply if type(reply) is int else 0
    cdef Key key
    if length == 1 and not is_renewal_due(site, result):  # the earlier ones have expired or were lost
        key = visitor_key(VERDICTS_KEY, site.id, &result.visitor_id)
        return renew(site, &key)
    if length > 2 * KEPT_VERDICTS and (length - 1) % KEPT_VERDICTS == 0:  # once, however many pushes are under way
        key = visitor_key(VERDICTS_KEY, site.id, &result.visitor_id)
        site.store.begin("LTRIM", &key, 2)
        site.store.integer(0)
        site.store.integer(KEPT_VERDICTS - 1)
        site.store.write(None, 0)
    return 0


cdef str take_piece(Cursor* cursor):
    cdef Py_ssize_t size = take_int(cursor, 2)
    cdef const uint8_t* start = take(cursor, size)
    return "" if start == NULL else start[:size].decode("utf-8", "replace")


cdef str text_of(Address address):
    record.size = 0
    put_address(record, &address)
    return record.data[:record.size].decode()


def find_verdict(list verdicts not None, int64_t timestamp, uint32_t suffix):
    cdef Cursor cursor
    for verdict in verdicts:
        cursor = cursor_in(verdict)
        if take_int(&cursor, 6) == <unsigned long long>timestamp and take_int(&cursor, 4) == suffix:
            return verdict
    return None


def read_verdict(EventIds ids not None, bytes verdict not None):
    """The whole address, and the event's fields as they are stored."""
    cdef Cursor cursor = cursor_in(verdict)
    cdef int64_t timestamp = take_int(&cursor, 6)
    cdef uint32_t suffix = take_int(&cursor, 4)
    cdef int marks = take_int(&cursor, 1)
    cdef Address address
    cdef float confidence = 0
    take_into(&cursor, address.octets, sizeof(address))
    cdef int match = take_int(&cursor, 1), joined = take_int(&cursor, 1)
    take_into(&cursor, &confidence, 4)
    if cursor.overrun or not (0 < match <= len(MATCHES) and 0 < joined <= len(MATCHES)):
        raise ValueError("the verdict is damaged")
    if marks & TRUNCATED:
        ids.veil(&address, timestamp, suffix)
    whole = text_of(address)
    fields = {
        "timestamp": timestamp,
        "suffix": suffix,
        "degraded": 1 if marks & DEGRADED else 0,
        "replayed": 1 if marks & REPLAYED else 0,
        "ip_address": text_of(range_of(&address)) if marks & TRUNCATED else whole,
        "match": MATCHES[match - 1],
        "joined": MATCHES[joined - 1],
        "confidence": confidence,
    }
    fields["first_seen_at"] = take_int(&cursor, 6)
    fields["last_seen_at"] = take_int(&cursor, 6)
    fields["measured"] = take_int(&cursor, 4)
    fields["flags"] = take_int(&cursor, 4)
    fields["suspect_score"] = take_int(&cursor, 2)
    fields["asn"] = take_int(&cursor, 4)
    cdef int count = take_int(&cursor, 1)
    fields["findings"] = [take_int(&cursor, 1) for _ in range(count)]
    fields["finding_points"] = [take_int(&cursor, 2) for _ in range(count)]
    for name in TEXTS:
        fields[name] = take_piece(&cursor)
    if cursor.overrun:
        raise ValueError("the verdict is cut short")
    fields["claimed_linked_id"] = take_account(ids, &cursor)
    return whole, fields
