from libc.stdint cimport uint8_t, uint16_t, uint32_t

from ..base.buffer cimport Span
from .maxminddb cimport MMDB_entry_s

cdef enum:
    COUNTRY_CODE, COUNTRY_NAME, CONTINENT_CODE, CONTINENT_NAME, REGION_CODE, REGION_NAME, CITY, POSTAL_CODE, TIMEZONE
    ASN_NAME
    TEXT_COUNT

cdef enum:
    MAX_NAME_BYTES = 1024
    MAX_DECODED_BYTES = 64 + TEXT_COUNT * MAX_NAME_BYTES

# What an MMDB file says of a network. The texts follow it in memory, end to end.
cdef struct Record:
    double latitude, longitude  # NaN if unknown
    uint32_t asn  # 0 if unknown
    uint16_t accuracy_km  # 0 if unknown
    uint16_t[TEXT_COUNT + 1] starts

cdef const char* decode_record(MMDB_entry_s* entry, Record* record) noexcept


cdef inline Span text_of(const Record* record, int field) noexcept:
    return Span(<const uint8_t*>record + record.starts[field], record.starts[field + 1] - record.starts[field])


cdef inline int size_of(const Record* record) noexcept:
    return record.starts[<int>TEXT_COUNT]
