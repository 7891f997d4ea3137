"""A compiled MMDB file, which workers map: the steps of IPv6, those of IPv4, and the records at which they point.

The file can change under the mapping, so nothing that is read from it is trusted.
"""

cimport cython
from cpython.exc cimport PyErr_SetFromErrno
from libc.stdint cimport uint8_t
from libc.string cimport memcpy
from posix.mman cimport MAP_FAILED, MAP_POPULATE, MAP_SHARED, PROT_READ, mmap, munmap

from ..base.address cimport Address, parse_address
from ..base.buffer cimport Cursor, cursor_over, remaining, span_of
from ..base.digest cimport load32
from ..base.mapped cimport catch_bus_errors, guard
from .records cimport HEAD_BYTES, TEXT_COUNT, checksum_of, size_of, text_of
from .steps cimport LINE_BYTES, LONG, SHORT, prefetch, search_all, search_for, take_steps


@cython.final
cdef class Networks:
    def __cinit__(self, int descriptor, Py_ssize_t size):
        """Maps the file's first `size` bytes. Raises OSError or ValueError."""
        cdef void* start
        with nogil:  # every page now, so that no visit waits for one
            start = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, descriptor, 0)
        if start == MAP_FAILED:
            PyErr_SetFromErrno(OSError)
        self.mapping = Span(<const uint8_t*>start, size)
        catch_bus_errors()
        cdef Cursor cursor = cursor_over(self.mapping)
        guard(start, size)
        self.ipv6 = take_steps(&cursor, LONG, True)
        self.ipv4 = take_steps(&cursor, SHORT, True)
        guard(NULL, 0)
        self.ipv6.mapping = self.ipv4.mapping = self.mapping
        self.records = Span(cursor.at, remaining(&cursor))
        if cursor.overrun:
            raise ValueError("its size does not fit its counts of networks")

    def __dealloc__(self):
        if self.mapping.size:
            munmap(<void*>self.mapping.data, self.mapping.size)

    def close(self):
        """Without the GIL: the last close of a large file that was replaced waits while the kernel deletes it."""
        cdef Span mapping = self.mapping
        self.mapping.size = self.records.size = self.ipv6.depth = self.ipv4.depth = 0
        if mapping.size:
            with nogil:
                munmap(<void*>mapping.data, mapping.size)

    def get(self, bytes address not None):
        """For Python: a record's texts, latitude, longitude, accuracy and AS number; or None."""
        cdef Address parsed
        cdef Record record
        cdef Span text
        if not parse_address(span_of(address), &parsed):
            return None
        cdef Search search = search_for(&parsed, &self.ipv4, &self.ipv6)
        search_all(&search, 1)
        if not self.read(self.locate(&search), &record):
            return None
        texts = []
        for field in range(<int>TEXT_COUNT):
            text = text_of(&record, field)
            texts.append(text.data[:text.size].decode())
        return texts, record.latitude, record.longitude, record.accuracy_km, record.asn

    cdef Span locate(self, const Search* search) noexcept:
        """After a search: the bytes from its record on, which start on their way to the cache. Empty if it has none."""
        if not self.records.size:
            return Span(NULL, 0)
        guard(self.mapping.data, self.mapping.size)
        cdef Py_ssize_t start = load32(search.steps.values + 4 * <Py_ssize_t>search.found)
        guard(NULL, 0)
        if not 0 < start < self.records.size:
            return Span(NULL, 0)
        prefetch(self.records.data + start)
        prefetch(self.records.data + min(start + <int>LINE_BYTES, self.records.size))
        return Span(self.records.data + start, self.records.size - start)

    cdef bint read(self, Span stored, Record* record) noexcept:
        """False if there is no record, or a damaged one."""
        if stored.size < HEAD_BYTES:
            return False
        guard(self.mapping.data, self.mapping.size)
        memcpy(record, stored.data, HEAD_BYTES)
        cdef bint fits = size_of(record) <= min(stored.size, <Py_ssize_t>sizeof(Record))
        if fits:
            memcpy(record.texts, stored.data + <int>HEAD_BYTES, size_of(record) - HEAD_BYTES)
        guard(NULL, 0)
        return fits and record.checksum == checksum_of(record)
