"""Counters in Redis. Each value of a counter's `by` has a sorted set, whose members are what is counted.

A member stands for a decision or a distinct value, so adding it again changes nothing. Keys and values are hashed.
"""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint32_t, uint64_t

from ..base.address cimport Address, is_ipv4, parse_address
from ..base.buffer cimport span_of
from ..base.system cimport DAY_MS, wall_ms
from ..crypto.siphash cimport SipHash
from .values cimport value_at

from hashlib import blake2b

import msgspec

from tracio.decisions.rules.condition import ConditionFailed
from tracio.decisions.rules.counters import SUBJECTS, built_in_counters
from tracio.decisions.rules.fields import Use
from tracio.decisions.rules.memory import Conditions
from tracio.events.shapes import Reason

from ..redis.commands import load_script
from ..redis.keys import Keys
from ..redis.kinds import KeyKind

MAX_COUNT = 10_000  # a count stops there, and a sum is of so many decisions at most
SUM_DECIMALS = 6

cdef bytes COUNT = load_script(__package__, "count.lua"), SUM = load_script(__package__, "sum.lua")
cdef object encode = msgspec.json.Encoder(order="sorted").encode


cdef inline bytes bytes_of(uint64_t number):
    return (<char*>&number)[:8]


cdef bytes digest_of(SipHash hash, value):
    """1 and 1.0 are one value, and "1" is another."""
    if type(value) is float and value.is_integer():
        value = int(value)
    cdef bytes text = encode(value)
    return bytes_of(hash.of(<const char*>text, len(text)))


cdef object value_of(value, tuple field, dict inputs):
    """None for one that is absent or empty."""
    found = value.of(inputs) if field is None else value_at(inputs, field)
    return None if type(found) is str and not found else found


@cython.final
cdef class Kept:
    """One site's counter. Its `name` and its keys change with all that decides what they hold."""

    def __init__(self, counter, site, int when):
        self.id, self.when = counter.id, when
        self.windows = [(field, min(ms, site.retention_days * <int64_t>DAY_MS)) for field, ms in counter.windows]
        self.longest_ms = self.windows[0][1]
        self.is_sum, self.is_distinct = counter.sum is not None, counter.distinct is not None
        self.by, self.of = counter.by, counter.sum or counter.distinct
        self.by_field, self.of_field = self.by.field, self.of and self.of.field
        self.is_rationed = self.by_field not in [(subject, "id") for subject in SUBJECTS]
        texts = [each.text.strip() for each in counter.expressions]
        meaning = encode((texts, self.is_sum, self.is_distinct, self.longest_ms))
        key = blake2b(meaning, key=site.hash_key, person=b"counter", digest_size=20).digest()
        self.hash, self.name = SipHash(key[:16]), key[16:].hex()


@cython.final
cdef class Entry:
    """One decision's key of a counter. Its `member` is empty if it only reads."""

    cdef int count(self, round, int64_t now_ms, bint adds, bint may_make) except -1:
        """The replies are for `show`. A count that only reads does without the script, which costs ten times more."""
        cdef Kept counter = self.counter
        starts = [now_ms - <int64_t>ms for _, ms in counter.windows]
        if self.member or counter.is_sum:
            self.place = round.run(
                SUM if counter.is_sum else COUNT, self.key, self.member if adds else b"", now_ms,
                b"1" if may_make or not counter.is_rationed else b"0", counter.longest_ms, MAX_COUNT, *starts,
            )
        else:
            self.place = [round.read("ZCOUNT", self.key, start + 1, b"+inf") for start in starts][0]
        return 0

    cdef bint show(self, list replies, dict inputs, bint may_make) except -1:
        """Gives the rules its values. Returns whether it needed a new key, of the kind that a device has few of."""
        cdef Kept counter = self.counter
        cdef bint is_new = counter.is_rationed and len(self.member) > 0 and replies[self.place][0]
        values = replies[self.place][1:] if self.member or counter.is_sum else replies[self.place:]
        for (field, _), found in zip(counter.windows, values):
            value = self.amount if is_new and not may_make else found
            put_at(inputs, field, round(float(value), SUM_DECIMALS) if counter.is_sum else min(int(value), MAX_COUNT))
        return is_new

    def restore(self, round, int64_t decided_ms):
        cdef Kept counter = self.counter
        terms = self.member, decided_ms, b"1", counter.longest_ms, MAX_COUNT, wall_ms() - counter.longest_ms
        round.run(SUM if counter.is_sum else COUNT, self.key, *terms)


cpdef put_at(dict inputs, tuple field, value):
    cdef Py_ssize_t i, last = len(field) - 1
    for i in range(last):
        inputs = inputs.setdefault(field[i], {})
    inputs[field[last]] = value


@cython.final
cdef class Counters:
    """All that one site keeps under these rules, or `only` those with some names."""

    def __init__(self, site, rules, only=None):
        # The record cannot give back the counts of an address that it lacks, so those are kept for any later rule.
        uses = rules.uses | ({Use(("address",), None)} if site.truncate_addresses else set())
        counters = [*built_in_counters(uses), *rules.counters]
        conditions = [each.when for each in counters if each.when]
        self.counters = [Kept(each, site, conditions.index(each.when) if each.when else -1) for each in counters]
        self.counters = [each for each in self.counters if only is None or each.name in only]
        self.conditions = Conditions(conditions) if conditions else None
        self.names = frozenset([each.name for each in self.counters])
        self.longest_ms = max([each.longest_ms for each in self.counters], default=0)
        self.is_late = any([each.is_late for each in counters])
        self.is_rationed = any([(<Kept>each).is_rationed for each in self.counters])
        self.takes_cel = bool(rules.counters)
        named = {use.field[0] for use in uses}
        self.shows_address, self.shows_network = "address" in named, "network" in named
        self.truncates_addresses = site.truncate_addresses
        self.keys = Keys(KeyKind.COUNTS, site.id)
        self.hash = SipHash(blake2b(key=site.hash_key, person=b"addresses", digest_size=16).digest())

    cdef int describe(self, dict inputs, str address, bint is_whole) except -1:
        """Adds `address.id` and `network.id`, if they are read. A device picks addresses at will within a /64."""
        cdef Address parsed
        if not (self.shows_address or self.shows_network) or not parse_address(span_of(address.encode()), &parsed):
            return 0
        cdef bint is_v4 = is_ipv4(&parsed)
        if self.shows_address and is_whole:
            inputs.setdefault("address", {})["id"] = bytes_of(self.hash.of(parsed.octets, 16 if is_v4 else 8)).hex()
        if self.shows_network:
            inputs.setdefault("network", {})["id"] = bytes_of(self.hash.of(parsed.octets, 15 if is_v4 else 6)).hex()
        return 0

    cpdef list entries_of(self, dict inputs, int64_t timestamp, uint32_t suffix, list failed):
        """Of the decision with that key. A counter that cannot be worked out gets a Reason in `failed`."""
        cdef list entries = [], results = self.conditions.results(inputs) if self.conditions is not None else None
        cdef bytes decision = bytes_of(<uint64_t>timestamp << 32 | suffix)[:6]
        cdef Kept counter
        cdef Entry entry
        for counter in self.counters:
            try:
                if (value := value_of(counter.by, counter.by_field, inputs)) is None:
                    continue
                entry = Entry.__new__(Entry)
                entry.counter, entry.key, entry.member = counter, self._key_of(counter, value), b""
                entries.append(entry)
                if counter.when < 0 or results[counter.when] is True:
                    self._fill(entry, inputs, decision)
                elif results[counter.when]:
                    raise ConditionFailed(results[counter.when])
            except (ConditionFailed, TypeError) as error:  # the second is for a value that JSON lacks, such as a type
                failed.append(Reason(f"counters.{counter.id}", str(error)))
        return entries

    def recorded(self, str text not None, int64_t timestamp, uint32_t suffix):
        """A recorded decision's inputs, and its entries."""
        cdef dict inputs = msgspec.json.decode(text)
        if address := inputs.get("ip_address") or value_at(inputs, ("event", "ip_address")):
            inputs["ip_address"] = address
            self.describe(inputs, address, not self.truncates_addresses)
        return inputs, self.entries_of(inputs, timestamp, suffix, [])

    cdef bytes ration_key(self, str device, int64_t now_ms):
        """Where the keys that a device has made today are counted."""
        return self.keys.of_digest(digest_of(self.hash, (device, now_ms // DAY_MS)))

    cdef bytes _key_of(self, Kept counter, value):
        return self.keys.of_digest(digest_of(counter.hash, value))

    cdef int _fill(self, Entry entry, dict inputs, bytes decision) except -1:
        cdef Kept counter = entry.counter
        entry.amount = 1
        if counter.of is None:
            entry.member = decision
        elif (value := value_of(counter.of, counter.of_field, inputs)) is None:
            pass
        elif counter.is_distinct:
            entry.member = digest_of(counter.hash, value)
        elif type(value) is not int and type(value) is not float or not isfinite(<double>value * 1e30):
            raise ConditionFailed("`sum` is not a number")
        else:
            entry.amount, entry.member = value, b"+" + decision + <bytes>encode(value)
        return 0
