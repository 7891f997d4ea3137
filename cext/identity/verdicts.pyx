"""Verdicts: what a decision needs of an event, kept in Redis for as long as the event is good for one.

A verdict is the event's time in 6 bytes and its suffix in 4, whether the site truncates addresses, the address, masked,
the fields of `InVerdict`, and last the linked ID that the browser sent, encrypted.

A worker's verdicts of one millisecond share a *batch*, so that they cost one command between them. It is a string of
records: a verdict's length in 2 bytes, 4 bytes of a hash of its visitor, and the verdict. The events' suffixes name it.

Batches last as long as their events, however many there are. So a visitor has a share of them, and beyond it, or when
Redis is nearly full, its verdicts go to a list of its own, which keeps the latest. The suffix says which it was.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp, memset

from ..base.address cimport put_address, range_of
from ..base.buffer cimport Cursor, Span, put, put_int, remaining, reserve, take, take_int, take_into
from ..base.digest cimport hash_bytes
from ..base.limits cimport KEPT_VERDICTS, MAX_VERDICT_CLAIM_BYTES, VERDICT_SHARE, VERDICT_SHARE_MS
from ..base.system cimport fill_random
from ..base.visitor cimport VISITOR_BYTES
from ..crypto.aead cimport NONCE_BYTES, TAG_BYTES, seal, unseal
from ..events.event_id cimport EventIds
from ..events.row cimport Packer
from ..redis.keys cimport BUSY_VERDICTS_KEY, VERDICTS_KEY, Key, hashed_key, visitor_key
from ..redis.replies cimport cursor_in

from ..events.table import InVerdict, columns_of
from ..redis.commands import load_script
from ..redis.keys import key_of_visitor
from ..redis.kinds import KeyKind

cdef extern from "Python.h":
    object PyObject_Vectorcall(object function, PyObject** values, size_t positional, tuple keywords)

cdef enum:
    BATCH_VERDICTS = 32  # the lowest bits of a suffix tell them apart
    KEY_SHARE = 3  # a batch's key takes as much memory as this many verdicts
    TRIMMED_EVERY = 8  # pushes to a list, by chance
    SPARE_S = 60  # since hosts' clocks differ

cdef uint32_t IN_LIST = 1U << 31  # of a suffix
cdef bytes BLANK = load_script("tracio._core.identity", "blank.lua")
cdef Packer packer = Packer(columns_of(InVerdict))
cdef tuple KEYWORDS = (*InVerdict.__struct_fields__, "claimed_linked_id")
cdef Buffer record = Buffer()


cdef int pack(Site site, Result result, const Address* address) except -1:
    cdef Address kept = address[0]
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


cdef inline uint64_t hash_visitor(const uint8_t* visitor) noexcept:
    return hash_bytes(0, visitor, VISITOR_BYTES)


cdef Key batch_key(uint32_t site, int64_t timestamp, uint32_t suffix) noexcept:
    return hashed_key(VERDICTS_KEY, site, <uint64_t>timestamp << 26 | (suffix & ~IN_LIST) // BATCH_VERDICTS)


cdef int push_to_list(Site site, Result result, const Address* address) except -1:
    cdef Key key = visitor_key(BUSY_VERDICTS_KEY, site.id, &result.visitor_id)
    result.suffix |= IN_LIST
    pack(site, result, address)
    site.store.begin("LPUSH", &key, 1)
    site.store.argument(record.data, record.size)
    site.store.write(None, 0)
    if result.suffix % TRIMMED_EVERY == 0:
        site.store.begin("LTRIM", &key, 2)
        site.store.integer(0)
        site.store.integer(KEPT_VERDICTS - 1)
        site.store.write(None, 0)
    return site.store.expire(&key, site.event_lifetime_s + SPARE_S)


@cython.final
cdef class Batch:
    def __cinit__(self):
        self.records = Buffer()


@cython.final
cdef class Verdicts(Sender):
    """A worker's. They leave before the other commands of the turn do."""

    def __cinit__(self, Outbox outbox not None):
        self.outbox = outbox
        self.batches = [Batch() for _ in range(OPEN_BATCHES)]

    cdef int keep(self, Site site, Result result, const Address* address) except -1:
        """Call once the result is whole, and before its event ID is made. It changes the suffix, which was random."""
        cdef uint64_t visitor = hash_visitor(result.visitor_id.text)
        cdef uint16_t* share = &self.shares[((visitor >> 32) + site.id) % SHARE_SLOTS]
        if result.timestamp // VERDICT_SHARE_MS > self.period:
            self.period = result.timestamp // VERDICT_SHARE_MS
            memset(self.shares, 0, sizeof(self.shares))
        cdef Batch batch = self._batch_for(site, result) if share[0] < VERDICT_SHARE else None
        if batch is None:
            return push_to_list(site, result, address)
        share[0] += 1 if batch.size else 1 + KEY_SHARE
        result.suffix = batch.first_suffix ^ batch.size
        batch.size += 1
        pack(site, result, address)
        put_int(batch.records, record.size, 2)
        put_int(batch.records, visitor, 4)
        return put(batch.records, record.data, record.size)

    cdef Batch _batch_for(self, Site site, Result result):
        """None if Redis has no room for one."""
        cdef Batch batch
        cdef int i
        for i in reversed(range(self.open_batches)):
            batch = <Batch>self.batches[i]
            if batch.timestamp == result.timestamp and batch.site is site and batch.size < BATCH_VERDICTS:
                return batch
        cdef Key key = batch_key(site.id, result.timestamp, result.suffix)
        if not site.store.has_room_for(&key):
            return None
        if self.open_batches == OPEN_BATCHES:
            self.flush()
        batch = <Batch>self.batches[self.open_batches]
        batch.site, batch.timestamp, batch.first_suffix = site, result.timestamp, result.suffix & ~IN_LIST
        batch.size = batch.records.size = 0
        self.open_batches += 1
        self.outbox.enqueue_first(self)
        return batch

    cdef int flush(self) except -1:
        cdef Batch batch
        cdef Key key
        while self.open_batches:
            self.open_batches -= 1
            batch = <Batch>self.batches[self.open_batches]
            key = batch_key(batch.site.id, batch.timestamp, batch.first_suffix)
            batch.site.store.begin("SET", &key, 3)
            batch.site.store.argument(batch.records.data, batch.records.size)
            batch.site.store.word("EX")
            batch.site.store.integer(batch.site.event_lifetime_s + SPARE_S)
            batch.site.store.write(None, 0)
        return 0


cdef str text_of(Address address):
    record.size = 0
    put_address(record, &address)
    return record.data[:record.size].decode()


cdef inline bint is_of_event(const uint8_t* verdict, Py_ssize_t size, int64_t timestamp, uint32_t suffix) noexcept:
    return size >= 10 and memcmp(verdict, &timestamp, 6) == 0 and memcmp(verdict + 6, &suffix, 4) == 0


def verdict_command(uint32_t site, str visitor_id not None, int64_t timestamp, uint32_t suffix):
    """The name, key and arguments of the command whose reply holds the event's verdict."""
    if suffix & IN_LIST:
        return "LRANGE", key_of_visitor(KeyKind.BUSY_VERDICTS, site, visitor_id), 0, -1
    cdef Key key = batch_key(site, timestamp, suffix)
    return "GET", key.text[:key.size]


def find_verdict(reply, str visitor_id not None, int64_t timestamp, uint32_t suffix):
    if type(reply) is not bytes:
        for verdict in reply or ():
            if is_of_event(cursor_in(verdict).at, len(verdict), timestamp, suffix):
                return verdict
        return None
    cdef bytes text = visitor_id.encode().ljust(VISITOR_BYTES)
    cdef uint32_t owner, visitor = <uint32_t>hash_visitor(text)
    cdef Cursor cursor = cursor_in(reply)
    cdef const uint8_t* found
    cdef Py_ssize_t size
    while remaining(&cursor):
        size = take_int(&cursor, 2)
        owner = take_int(&cursor, 4)
        found = take(&cursor, size)
        if found != NULL and owner == visitor and is_of_event(found, size, timestamp, suffix):
            return found[:size]
    return None


def erase_verdict(owners, uint32_t site, str visitor_id not None, int64_t timestamp, uint32_t suffix):
    """`owners` gives redis-py's clients for a key."""
    name, key, *arguments = verdict_command(site, visitor_id, timestamp, suffix)
    for client in owners(key):
        verdict = find_verdict(client.execute_command(name, key, *arguments), visitor_id, timestamp, suffix)
        if verdict is not None and suffix & IN_LIST:
            client.lrem(key, 0, verdict)
        elif verdict is not None:
            client.eval(BLANK, 1, key, verdict)


def merge_busy_verdicts(client, bytes key not None, list earlier not None, int64_t ttl_ms):
    """Behind the newer ones. A repeat only makes copies, which do no harm."""
    client.rpush(key, *earlier)
    client.ltrim(key, 0, 2 * KEPT_VERDICTS - 1)
    client.pexpire(key, ttl_ms)


def read_verdict(row_type, EventIds ids not None, str visitor_id not None, bytes verdict not None):
    """The event as a `row_type`, which is a subclass of Row, and its whole address."""
    cdef Cursor cursor = cursor_in(verdict)
    cdef int64_t timestamp = take_int(&cursor, 6)
    cdef uint32_t suffix = take_int(&cursor, 4)
    cdef bint is_truncated = take_int(&cursor, 1) != 0
    cdef Address address
    take_into(&cursor, address.octets, sizeof(address))
    if cursor.overrun:
        raise ValueError("the verdict is cut short")
    ids.veil(&address, timestamp, suffix)
    whole = text_of(address)
    values = [visitor_id, timestamp, suffix, text_of(range_of(&address)) if is_truncated else whole]
    packer.unpack(&cursor, values)
    if cursor.overrun:
        raise ValueError("the verdict is damaged")
    values.append(take_account(ids, &cursor))
    return PyObject_Vectorcall(row_type, PySequence_Fast_ITEMS(values), len(values) - len(KEYWORDS), KEYWORDS), whole
