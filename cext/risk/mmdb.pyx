"""An MMDB file, mapped by libmaxminddb. Many networks share a record, so decoded ones are kept by their offset."""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset

from ..base.address cimport is_ipv4, parse_address
from ..base.buffer cimport span_of
from ..base.mapped cimport catch_bus_errors, guard
from .maxminddb cimport (
    AF_INET, AF_INET6, MMDB_MODE_MMAP, MMDB_RECORD_TYPE_DATA, MMDB_RECORD_TYPE_EMPTY, MMDB_RECORD_TYPE_SEARCH_NODE,
    MMDB_SUCCESS, MMDB_close, MMDB_lookup_result_s, MMDB_lookup_sockaddr, MMDB_open, MMDB_read_node,
    MMDB_search_node_s, MMDB_strerror, sockaddr, sockaddr_in, sockaddr_in6,
)
from .records cimport COUNTRY_CODE, MAX_DECODED_BYTES, TEXT_COUNT, decode_record, size_of, text_of

import os

cdef enum:
    CACHE_BITS = 17
    ARENA_BYTES = 12 << 20  # about 100,000 cities; it is emptied when full

cdef enum:
    UNSEEN, BEGUN, DONE


@cython.final
cdef class Mmdb:
    def __cinit__(self, path):
        """Raises ValueError with the library's reason."""
        cdef int status = MMDB_open(os.fsencode(path), MMDB_MODE_MMAP, &self.file)
        if status != MMDB_SUCCESS:
            raise ValueError(MMDB_strerror(status).decode())
        self.is_open = True
        self.cache = <Cached*>calloc(1 << CACHE_BITS, sizeof(Cached))
        self.arena = <uint8_t*>malloc(ARENA_BYTES)
        if self.cache == NULL or self.arena == NULL:
            raise MemoryError
        catch_bus_errors()

    def __dealloc__(self):
        if self.is_open:
            MMDB_close(&self.file)
        free(self.cache)
        free(self.arena)

    def close(self):
        """Without the GIL: the last close of a large file that was replaced waits while the kernel deletes it."""
        if self.is_open:
            self.is_open = False
            with nogil:
                MMDB_close(&self.file)

    def survey(self):
        """Reads every node and record. Raises ValueError for any that is damaged."""
        if not self.is_open:
            raise ValueError("the file is closed")
        cdef Survey survey = Survey(self)
        survey.visit(0, 32 if self.file.metadata.ip_version == 4 else 128)
        return survey

    def get(self, bytes address not None):
        """`find` for Python: a record's texts, latitude, longitude, accuracy and AS number; or None."""
        cdef Address parsed
        cdef const Record* record = self.find(&parsed) if parse_address(span_of(address), &parsed) else NULL
        if record == NULL:
            return None
        texts = [text_of(record, i).data[:text_of(record, i).size].decode() for i in range(<int>TEXT_COUNT)]
        return texts, record.latitude, record.longitude, record.accuracy_km, record.asn

    cdef const Record* find(self, const Address* address) noexcept:
        """Valid until the next call. NULL if the file lacks the address, or is damaged there."""
        cdef sockaddr_in short_form
        cdef sockaddr_in6 long_form
        cdef const Record* record = NULL
        cdef const sockaddr* wanted
        cdef int status
        if not self.is_open:
            return NULL
        if is_ipv4(address):
            short_form.sin_family, wanted = AF_INET, <const sockaddr*>&short_form
            memcpy(&short_form.sin_addr, &address.octets[12], 4)
        else:
            long_form.sin6_family, wanted = AF_INET6, <const sockaddr*>&long_form
            memcpy(&long_form.sin6_addr, address.octets, 16)
        guard(self.file.file_content, self.file.file_size)
        cdef MMDB_lookup_result_s result = MMDB_lookup_sockaddr(&self.file, wanted, &status)
        if status == MMDB_SUCCESS and result.found_entry:
            record = self._decoded(&result.entry)
        guard(NULL, 0)
        return record

    cdef const Record* _decoded(self, MMDB_entry_s* entry) noexcept:
        cdef Cached* slot = &self.cache[<uint32_t>(entry.offset * 0x9E3779B1U) >> 32 - CACHE_BITS]
        if slot.offset and slot.offset == entry.offset + 1:
            return <const Record*>(self.arena + slot.start)
        cdef Record* record = self._room()
        if decode_record(entry, record) != NULL:
            return NULL
        slot[0] = Cached(entry.offset + 1, self.used)
        self.used += size_of(record) + 7 & ~7
        return record

    cdef Record* _room(self) noexcept:
        if self.used + MAX_DECODED_BYTES > ARENA_BYTES:
            memset(self.cache, 0, sizeof(Cached) << CACHE_BITS)
            self.used = 0
        return <Record*>(self.arena + self.used)


@cython.final
cdef class Survey:
    """What a whole file holds."""

    cdef readonly str title
    cdef readonly uint64_t built_s
    cdef readonly uint64_t records, places, asns  # distinct records: all, those with a place, those with an AS number
    cdef Mmdb mmdb
    cdef uint8_t[::1] nodes, offsets  # a state for each node, and a bit for each offset

    def __cinit__(self, Mmdb mmdb not None):
        self.mmdb = mmdb
        self.title = mmdb.file.metadata.database_type.decode("utf-8", "replace")
        self.built_s = mmdb.file.metadata.build_epoch
        self.nodes = bytearray(mmdb.file.metadata.node_count + 1)
        self.offsets = bytearray(mmdb.file.data_section_size // 8 + 1)

    cdef int visit(self, uint32_t number, int bits_left) except -1:
        """A node can have several parents, since parts of IPv6 stand for IPv4."""
        cdef MMDB_search_node_s node
        if MMDB_read_node(&self.mmdb.file, number, &node) != MMDB_SUCCESS:
            raise ValueError("its search tree lacks a node")
        if self.nodes[number] == DONE:
            return 0
        if self.nodes[number] == BEGUN or bits_left == 0:
            raise ValueError("its search tree has a branch without an end")
        self.nodes[number] = BEGUN
        self.follow(node.left_record_type, node.left_record, &node.left_record_entry, bits_left)
        self.follow(node.right_record_type, node.right_record, &node.right_record_entry, bits_left)
        self.nodes[number] = DONE
        return 0

    cdef int follow(self, int kind, uint64_t target, MMDB_entry_s* entry, int bits_left) except -1:
        if kind == MMDB_RECORD_TYPE_EMPTY:
            return 0
        if kind == MMDB_RECORD_TYPE_SEARCH_NODE:
            return self.visit(target, bits_left - 1)
        if kind != MMDB_RECORD_TYPE_DATA or entry.offset >= self.mmdb.file.data_section_size:
            raise ValueError("its search tree points outside the file")
        if self.offsets[entry.offset // 8] >> entry.offset % 8 & 1:
            return 0
        self.offsets[entry.offset // 8] |= 1 << entry.offset % 8
        return self.count(entry)

    cdef int count(self, MMDB_entry_s* entry) except -1:
        cdef Record* record = self.mmdb._room()
        cdef const char* fault = decode_record(entry, record)
        if fault != NULL:
            raise ValueError(fault.decode())
        self.records += 1
        self.places += text_of(record, COUNTRY_CODE).size != 0 or not isnan(record.latitude)
        self.asns += record.asn != 0
        return 0
