"""An MMDB record, whichever publisher's layout it has, as one flat struct."""

from libc.math cimport NAN, fabs
from libc.stdint cimport UINT16_MAX, UINT32_MAX, uint64_t
from libc.stdlib cimport strtod
from libc.string cimport memcpy, memset

from ..base.limits cimport MAX_NUMBER_BYTES
from .maxminddb cimport (
    MMDB_DATA_TYPE_ARRAY, MMDB_DATA_TYPE_DOUBLE, MMDB_DATA_TYPE_FLOAT, MMDB_DATA_TYPE_INT32, MMDB_DATA_TYPE_MAP,
    MMDB_DATA_TYPE_UINT16, MMDB_DATA_TYPE_UINT32, MMDB_DATA_TYPE_UINT64, MMDB_DATA_TYPE_UTF8_STRING, MMDB_SUCCESS,
    MMDB_entry_data_list_s, MMDB_entry_data_s, MMDB_free_entry_data_list, MMDB_get_entry_data_list, MMDB_strerror,
)
from .names cimport NameTable

cdef enum:
    LATITUDE = TEXT_COUNT
    LONGITUDE, ACCURACY, ASN
    COUNTRY  # a code in some files, and a name in others
    FIELD_COUNT

cdef uint64_t ROOT = 0, UNWANTED = 1

# Nested as MaxMind and DB-IP have them, then flat as ip-location-db and IPinfo do.
PATHS = {
    COUNTRY_CODE: b"country.iso_code country_code",
    COUNTRY_NAME: b"country.names.en country_name",
    COUNTRY: b"country",
    CITY: b"city.names.en city city_name",
    TIMEZONE: b"location.time_zone timezone time_zone",
    LATITUDE: b"location.latitude latitude lat",
    LONGITUDE: b"location.longitude longitude lng lon",
    ACCURACY: b"location.accuracy_radius accuracy_radius",
    ASN: b"traits.autonomous_system_number autonomous_system_number asn",
    ASN_NAME: b"traits.autonomous_system_organization autonomous_system_organization as_name asn_name name",
}


cdef uint64_t hash_path(bytes path):
    cdef uint64_t hashed = ROOT
    cdef bytes key
    for key in path.split(b"."):
        hashed = hash_bytes(hashed, key, len(key))
    return hashed


cdef NameTable fields = NameTable({hash_path(path): field for field, paths in PATHS.items() for path in paths.split()})


cdef const char* decode_record(MMDB_entry_s* entry, Record* record) noexcept:
    """Returns NULL, or what is wrong with the record."""
    cdef MMDB_entry_data_s[<int>FIELD_COUNT] found
    cdef MMDB_entry_data_list_s* values = NULL
    # Unlike the library's look-up by path, this limits the depth of nesting, which a damaged file can make endless.
    cdef int status = MMDB_get_entry_data_list(entry, &values)
    cdef const MMDB_entry_data_list_s* rest = values
    memset(found, 0, sizeof(found))
    cdef bint is_map = (
        status == MMDB_SUCCESS and values.entry_data.type == MMDB_DATA_TYPE_MAP and gather(&rest, ROOT, found)
    )
    MMDB_free_entry_data_list(values)
    if not is_map:
        return MMDB_strerror(status) if status else <const char*>"a record is not a map of names to values"
    fill_numbers(record, found)
    return fill_texts(record, found)


cdef bint gather(const MMDB_entry_data_list_s** rest, uint64_t path, MMDB_entry_data_s* found) noexcept:
    """Takes the value at `path`, with all that it holds, off the front of a depth-first list."""
    cdef const MMDB_entry_data_s* value = take_value(rest)
    cdef const MMDB_entry_data_s* key
    cdef int field
    if value == NULL:
        return False
    if value.type == MMDB_DATA_TYPE_MAP:
        for _ in range(value.data_size):
            key = take_value(rest)
            if key == NULL or key.type != MMDB_DATA_TYPE_UTF8_STRING:
                return False
            if not gather(rest, hash_bytes(path, <const uint8_t*>key.utf8_string, key.data_size), found):
                return False
    elif value.type == MMDB_DATA_TYPE_ARRAY:
        for _ in range(value.data_size):
            if not gather(rest, UNWANTED, found):
                return False
    elif (field := fields.get(path)) >= 0:
        if field == COUNTRY:
            field = COUNTRY_CODE if value.data_size == 2 else COUNTRY_NAME
        found[field] = value[0]
    return True


cdef inline const MMDB_entry_data_s* take_value(const MMDB_entry_data_list_s** rest) noexcept:
    cdef const MMDB_entry_data_list_s* first = rest[0]
    if first == NULL:
        return NULL
    rest[0] = first.next
    return &first.entry_data


cdef void fill_numbers(Record* record, const MMDB_entry_data_s* found) noexcept:
    cdef double asn = number_of(&found[<int>ASN]), accuracy_km = number_of(&found[<int>ACCURACY])
    record.asn = <uint32_t>asn if 0 <= asn <= UINT32_MAX else 0
    record.accuracy_km = <uint16_t>accuracy_km if 0 <= accuracy_km <= UINT16_MAX else 0
    cdef double latitude = number_of(&found[<int>LATITUDE]), longitude = number_of(&found[<int>LONGITUDE])
    cdef bint is_on_earth = fabs(latitude) <= 90 and fabs(longitude) <= 180
    record.latitude, record.longitude = latitude if is_on_earth else 0, longitude if is_on_earth else 0


cdef const char* fill_texts(Record* record, const MMDB_entry_data_s* found) noexcept:
    cdef uint8_t* text = record.texts
    cdef uint32_t size
    cdef int field
    for field in range(<int>TEXT_COUNT):
        size = found[field].data_size if found[field].type == MMDB_DATA_TYPE_UTF8_STRING else 0
        if size > MAX_NAME_BYTES:
            return "a name in a record is over the limit of 1,024 bytes"
        if size:
            memcpy(text, found[field].utf8_string, size)
        if not is_utf8(text, size):
            return "a name in a record is not UTF-8"
        record.sizes[field] = tidy_code(text, size) if field == COUNTRY_CODE else size
        text += record.sizes[field]
    record.checksum = checksum_of(record)
    return NULL


cdef int tidy_code(uint8_t* text, uint32_t size) noexcept:
    """The size of the code, now in capitals; 0 for a stand-in such as "-" or "ZZ"."""
    if size != 2:
        return 0
    text[0] &= ~0x20
    text[1] &= ~0x20
    return 2 if c"A" <= text[0] <= c"Z" and c"A" <= text[1] <= c"Z" and not text[0] == text[1] == c"Z" else 0


cdef bint is_utf8(const uint8_t* text, uint32_t size) noexcept:
    cdef uint8_t bits = 0
    cdef uint32_t i
    for i in range(size):
        bits |= text[i]
    if bits >= 0x80:
        try:
            text[:size].decode()
        except UnicodeDecodeError:
            return False
    return True


cdef double number_of(const MMDB_entry_data_s* value) noexcept:
    """NaN if it is none. Some files have numbers as text, such as "52.52" and "AS64500"."""
    cdef char[MAX_NUMBER_BYTES] text
    cdef char* start = text
    cdef char* end
    cdef double number
    if value.type == MMDB_DATA_TYPE_UTF8_STRING and value.data_size < MAX_NUMBER_BYTES:
        memcpy(text, value.utf8_string, value.data_size)
        text[value.data_size] = 0
        if text[0] == c"A" and text[1] == c"S":
            start += 2
        number = strtod(start, &end)
        return number if end != start and end[0] == 0 else NAN
    return (
        value.double_value if value.type == MMDB_DATA_TYPE_DOUBLE
        else value.float_value if value.type == MMDB_DATA_TYPE_FLOAT
        else <double>value.uint16 if value.type == MMDB_DATA_TYPE_UINT16
        else <double>value.uint32 if value.type == MMDB_DATA_TYPE_UINT32
        else <double>value.uint64 if value.type == MMDB_DATA_TYPE_UINT64
        else <double>value.int32 if value.type == MMDB_DATA_TYPE_INT32
        else NAN
    )
