"""Reads a whole MMDB file with libmaxminddb, and compiles it for networks.pyx.

A look-up in the file itself would miss the processor's cache many times, one after the other, and then decode a record.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t, uint64_t

from ..base.buffer cimport Buffer, put_bytes, put_int
from .maxminddb cimport (
    MMDB_MODE_MMAP, MMDB_RECORD_TYPE_DATA, MMDB_RECORD_TYPE_EMPTY, MMDB_RECORD_TYPE_SEARCH_NODE, MMDB_SUCCESS,
    MMDB_close, MMDB_entry_s, MMDB_open, MMDB_read_node, MMDB_s, MMDB_search_node_s, MMDB_strerror,
)
from .records cimport COUNTRY_CODE, Record, decode_record, size_of
from .steps cimport LONG, SHORT, StepsWriter, uint128

import os

cdef enum:
    MAX_VISITS_PER_NODE = 4  # on average; a tree that shares its nodes could otherwise take for ever


@cython.final
cdef class Mmdb:
    cdef readonly str title
    cdef readonly uint64_t built_s
    cdef readonly uint64_t places, asns  # after `compile`: the distinct records with a place, and with an AS number
    cdef MMDB_s file
    cdef bint is_open
    cdef StepsWriter ipv6, ipv4
    cdef Buffer records
    cdef dict by_offset, by_content  # where a record of the file is among `records`
    cdef int64_t visits_left, ipv4_root

    def __cinit__(self, path):
        """Raises ValueError with the library's reason."""
        cdef int status = MMDB_open(os.fsencode(path), MMDB_MODE_MMAP, &self.file)
        if status != MMDB_SUCCESS:
            raise ValueError(MMDB_strerror(status).decode())
        self.is_open = True
        self.title = self.file.metadata.database_type.decode("utf-8", "replace")
        self.built_s = self.file.metadata.build_epoch

    def __dealloc__(self):
        if self.is_open:
            MMDB_close(&self.file)

    def compile(self, out):
        """Raises ValueError if any node or record is damaged, before it writes."""
        self.ipv6, self.ipv4, self.records = StepsWriter(LONG, True), StepsWriter(SHORT, True), Buffer()
        self.by_offset, self.by_content, self.places, self.asns = {}, {}, 0, 0
        self.visits_left, self.ipv4_root = MAX_VISITS_PER_NODE * <int64_t>self.file.metadata.node_count, -1
        put_int(self.records, 0, 1)  # so that 0 can stand for no record
        if self.file.metadata.ip_version == 4:
            self.visit(self.ipv4, 0, 0, 32)
        else:
            self.visit(self.ipv6, 0, 0, 128)
        out.write(self.ipv6.finish())
        out.write(self.ipv4.finish())
        out.write(self.records.drain())

    cdef int visit(self, StepsWriter steps, uint32_t number, uint128 start, int bits_left) except -1:
        cdef MMDB_search_node_s node
        if steps is self.ipv6 and start == 0 and bits_left == 32:  # ::/96 stands for IPv4
            steps, self.ipv4_root = self.ipv4, number
        elif steps is self.ipv6 and number == self.ipv4_root:  # and so do tunnels such as 6to4, which are left out
            return steps.add(start, 0)
        self.visits_left -= 1
        if bits_left == 0 or self.visits_left < 0:
            raise ValueError("its search tree has a branch without an end")
        if MMDB_read_node(&self.file, number, &node) != MMDB_SUCCESS:
            raise ValueError("its search tree lacks a node")
        bits_left -= 1
        self.follow(steps, node.left_record_type, node.left_record, &node.left_record_entry, start, bits_left)
        start |= <uint128>1 << bits_left
        return self.follow(steps, node.right_record_type, node.right_record, &node.right_record_entry, start, bits_left)

    cdef int follow(
        self, StepsWriter steps, int kind, uint64_t target, MMDB_entry_s* entry, uint128 start, int bits_left
    ) except -1:
        if kind == MMDB_RECORD_TYPE_SEARCH_NODE:
            return self.visit(steps, target, start, bits_left)
        if kind == MMDB_RECORD_TYPE_EMPTY:
            return steps.add(start, 0)
        if kind != MMDB_RECORD_TYPE_DATA or entry.offset >= self.file.data_section_size:
            raise ValueError("its search tree points outside the file")
        place = self.by_offset.get(entry.offset)
        if place is None:
            place = self.by_offset[entry.offset] = self.keep(entry)
        if steps is self.ipv6 and start == 0 and bits_left >= 32:
            self.ipv4.add(0, place)
        return steps.add(start, place)

    cdef object keep(self, MMDB_entry_s* entry):
        """Records that differ only in what is not kept, such as a postal code, become one."""
        cdef Record record
        cdef const char* fault = decode_record(entry, &record)
        if fault != NULL:
            raise ValueError(fault.decode())
        PyErr_CheckSignals()
        cdef bytes content = (<const char*>&record)[:size_of(&record)]
        if content not in self.by_content:
            if self.records.size > UINT32_MAX:
                raise ValueError("its records are over the limit of 4 GB")
            self.by_content[content] = self.records.size
            put_bytes(self.records, content)
            self.places += record.sizes[<int>COUNTRY_CODE] != 0 or record.latitude != 0 or record.longitude != 0
            self.asns += record.asn != 0
        return self.by_content[content]
