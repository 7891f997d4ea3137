"""Verdicts: what a decision needs of an event, kept in Redis for as long as the event is good for one.

A visitor's verdicts are a list, newest first. Each is the event's time in 6 bytes and its suffix in 4, whether the
address is masked, the address, the fields of `InVerdict`, and last the linked ID that the browser sent, encrypted.
"""

from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int64_t, uint8_t, uint32_t

from ..base.address cimport put_address, range_of
from ..base.buffer cimport Buffer, Cursor, Span, put, put_int, reserve, take_int, take_into
from ..base.limits cimport KEPT_VERDICTS, MAX_VERDICT_CLAIM_BYTES
from ..base.system cimport fill_random
from ..crypto.aead cimport NONCE_BYTES, TAG_BYTES, seal, unseal
from ..events.event_id cimport EventIds
from ..events.row cimport Packer
from ..redis.keys cimport VERDICTS_KEY, Key, visitor_key
from ..redis.replies cimport cursor_in

from ..events.table import InVerdict, columns_of

cdef extern from "Python.h":
    object PyObject_Vectorcall(object function, PyObject** values, size_t positional, tuple keywords)

cdef enum:
    RENEWED_EVERY_MS = 60000

cdef Packer packer = Packer(columns_of(InVerdict))
cdef tuple KEYWORDS = (*InVerdict.__struct_fields__, "claimed_linked_id")
cdef Buffer record = Buffer()


cdef int pack(Site site, Result result, const Address* address) except -1:
    cdef Address kept = address[0]
    if site.truncate_addresses:
        site.event_ids.veil(&kept, result.timestamp, result.suffix)
    record.size = 0
    put_int(record, result.timestamp, 6)
    put_int(record, result.suffix, 4)
    put_int(record, site.truncate_addresses, 1)
    put(record, kept.octets, sizeof(kept))
    packer.pack(record, result)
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


def read_verdict(row_type, EventIds ids not None, str visitor_id not None, bytes verdict not None):
    """The event as a `row_type`, which is a subclass of Row, and its whole address."""
    cdef Cursor cursor = cursor_in(verdict)
    cdef int64_t timestamp = take_int(&cursor, 6)
    cdef uint32_t suffix = take_int(&cursor, 4)
    cdef bint is_masked = take_int(&cursor, 1) != 0
    cdef Address address
    take_into(&cursor, address.octets, sizeof(address))
    if cursor.overrun:
        raise ValueError("the verdict is cut short")
    if is_masked:
        ids.veil(&address, timestamp, suffix)
    whole = text_of(address)
    values = [visitor_id, timestamp, suffix, text_of(range_of(&address)) if is_masked else whole]
    packer.unpack(&cursor, values)
    if cursor.overrun:
        raise ValueError("the verdict is damaged")
    values.append(take_account(ids, &cursor))
    return PyObject_Vectorcall(row_type, PySequence_Fast_ITEMS(values), len(values) - len(KEYWORDS), KEYWORDS), whole
