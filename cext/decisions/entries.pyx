"""Looking for list entries by their IDs, which are bytes here. tracio/decisions/lists/entries.py has their form."""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from ..base.address cimport Address, is_ipv4, parse_address, spelt_range
from ..base.buffer cimport span_of

from collections import Counter

from tracio.decisions.lists import entries

BUCKETS = 1 << 14

cdef Py_ssize_t ID_BYTES = entries.ID_BYTES, GROUP_DIGITS = entries.GROUP_DIGITS


def candidates_of(blank, list groups not None, values):
    """The values that would match, by the IDs that their entries would have. `blank` is the site's hasher.

    Each group is how its IDs begin, its kind, and the size of its ranges. Those of one kind stand together.
    """
    cdef dict found = {}
    cdef Address address
    cdef int bits, prefix, own_bits = 0
    asked = None
    for start, kind, bits, prefix in groups:
        if kind != asked:
            asked, own = kind, values.get(kind)
            if is_address := kind == "address" and own:
                if not parse_address(span_of((<str?>own).encode()), &address):
                    raise ValueError("this is no address")
                own_bits = 32 if is_ipv4(&address) else 128
        if is_address and bits != own_bits or not own:
            continue
        texts = spelt_range(address.octets[:16], bits, prefix) if is_address else own
        for value in (texts,) if type(texts) is str else texts:
            hasher = blank.copy()  # as `id_of` does, without the cost of a call for each
            hasher.update((<str?>value).encode("utf-8", "surrogatepass"))
            found[<bytes>start + <bytes>hasher.digest()] = value
    return found


@cython.final
cdef class EntryTable:
    """One site's entries in memory, at about 30 bytes each besides their terms.

    IDs lie end to end in many small buckets, so nothing is ever sorted or copied whole, and no step takes long.
    """

    cdef readonly object groups  # how many entries each has, of those in use
    cdef dict ids, terms  # by bucket

    def __init__(self):
        self.groups, self.ids, self.terms = Counter(), {}, {}

    def among(self, entry_ids):
        cdef list found = []
        for entry_id in entry_ids:
            if (place := self._place_of(entry_id)) >= 0:
                found.append((entry_id, self.terms[bucket_of(entry_id)][place]))
        return found

    def put(self, bytes entry_id not None, terms):
        if (place := self._place_of(entry_id)) >= 0:
            self.terms[bucket_of(entry_id)][place] = terms
            return
        self.ids.setdefault(bucket_of(entry_id), bytearray()).extend(entry_id)
        self.terms.setdefault(bucket_of(entry_id), []).append(terms)
        self.groups[entry_id.hex()[:GROUP_DIGITS]] += 1

    def remove(self, bytes entry_id not None):
        if (place := self._place_of(entry_id)) >= 0:
            self._drop(bucket_of(entry_id), place)

    def sweep(self, int bucket, now):
        """Drops a bucket's expired entries. The journal records no deletion for those."""
        for place, terms in reversed(list(enumerate(self.terms.get(bucket, ())))):
            if terms.expires_at <= now:
                self._drop(bucket, place)

    cdef Py_ssize_t _place_of(self, bytes entry_id) except -2:
        """In its bucket, or -1."""
        cdef bytearray ids = self.ids.get(bucket_of(entry_id))
        cdef const char* sought = entry_id
        cdef const char* each
        cdef Py_ssize_t place
        for place in range(0 if ids is None else len(ids) // ID_BYTES):
            each = <const char*>ids + place * ID_BYTES
            if each[ID_BYTES // 2] == sought[ID_BYTES // 2] and memcmp(each, sought, ID_BYTES) == 0:
                return place
        return -1

    cdef int _drop(self, int bucket, Py_ssize_t place) except -1:
        span = slice(place * ID_BYTES, (place + 1) * ID_BYTES)
        group = self.ids[bucket][span].hex()[:GROUP_DIGITS]
        del self.ids[bucket][span], self.terms[bucket][place]
        self.groups[group] -= 1
        if not self.groups[group]:
            del self.groups[group]
        return 0


cdef int bucket_of(bytes entry_id) except -1:
    if len(entry_id) != ID_BYTES:
        raise ValueError(f"an entry's ID has {ID_BYTES} bytes")
    return (<uint8_t>entry_id[ID_BYTES - 2] << 8 | <uint8_t>entry_id[ID_BYTES - 1]) % <int>BUCKETS
