from libc.stdint cimport uint8_t, uint16_t, uint32_t

from ..base.buffer cimport Span
from ..base.digest cimport hash_bytes
from .maxminddb cimport MMDB_entry_s

cdef enum:
    COUNTRY_CODE, COUNTRY_NAME, CITY, TIMEZONE, ASN_NAME
    TEXT_COUNT

cdef enum:
    MAX_NAME_BYTES = 1024
    HEAD_BYTES = 18 + 2 * TEXT_COUNT

# What an MMDB file says of a network. It is stored as it is here, up to the end of its last text.
cdef struct Record:
    uint32_t checksum  # of the rest
    float latitude, longitude  # both 0 if unknown
    uint32_t asn  # 0 if unknown
    uint16_t accuracy_km  # 0 if unknown
    uint16_t[TEXT_COUNT] sizes
    uint8_t[TEXT_COUNT * MAX_NAME_BYTES] texts  # end to end

cdef const char* decode_record(MMDB_entry_s* entry, Record* record) noexcept


cdef inline Span text_of(const Record* record, int field) noexcept:
    cdef int earlier, start = 0
    for earlier in range(field):
        start += record.sizes[earlier]
    return Span(&record.texts[0] + start, record.sizes[field])


cdef inline int size_of(const Record* record) noexcept:
    cdef int field, size = HEAD_BYTES
    for field in range(<int>TEXT_COUNT):
        size += record.sizes[field]
    return size


cdef inline uint32_t checksum_of(const Record* record) noexcept:
    return <uint32_t>hash_bytes(0, <const uint8_t*>record + 4, size_of(record) - 4)
