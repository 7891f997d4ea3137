"""The column table, and a Result packed by it as one row of ClickHouse's RowBinary."""

from libc.stdint cimport uint8_t

from ..base.buffer cimport Buffer, put, put_varint
from .result cimport Array, Result, Text, new_result
from .rows cimport MAX_COLUMNS, Shape, shape_of

from .result import MATCHES
from .rows import RowFormat

cdef extern from *:
    """
    typedef struct { const void* address; size_t size; } tracio_field;
    #define TRACIO_FIELD(member) ((tracio_field){&(member), sizeof(member)})
    """
    ctypedef struct Field "tracio_field":
        const void* address
        size_t size
    Field field "TRACIO_FIELD"(...)

cdef struct Column:
    Shape shape
    Py_ssize_t offset  # of its field in a Result

cdef Column[MAX_COLUMNS] columns
cdef int column_count = 0
cdef Result sample = new_result()


cdef tuple column(str name, str sql_type, Field source):
    global column_count
    cdef Shape shape = shape_of(sql_type)
    if source.size != (sizeof(Array) if shape.is_array else <size_t>shape.width or sizeof(Text)):
        raise ImportError(f"the result's field {name} cannot hold a {sql_type}")
    if column_count == MAX_COLUMNS:
        raise ImportError(f"a row can have {MAX_COLUMNS} columns")
    columns[column_count].shape = shape
    columns[column_count].offset = <const uint8_t*>source.address - <const uint8_t*><void*>sample
    column_count += 1
    return name, sql_type


cdef str MATCH = "Enum8(%s)" % ", ".join([f"'{name}' = {number}" for number, name in enumerate(MATCHES, start=1)])

# A new column needs a migration, in tracio/stores/clickhouse/schema/migrations.
# The first three stay first: erasure finds rows by them.
COLUMNS = (
    column("site", "UInt32", field(sample.site)),
    column("visitor_id", "FixedString(20)", field(sample.visitor_id)),
    column("timestamp", "UInt64", field(sample.timestamp)),
    column("suffix", "UInt32", field(sample.suffix)),
    column("match", MATCH, field(sample.match)),
    column("confidence", "Float32", field(sample.confidence)),
    column("first_seen_at", "UInt64", field(sample.first_seen_at)),
    column("last_seen_at", "UInt64", field(sample.last_seen_at)),
    column("lineage", "UInt64", field(sample.lineage)),
    column("joined", MATCH, field(sample.joined)),
    column("degraded", "UInt8", field(sample.degraded)),
    column("replayed", "UInt8", field(sample.replayed)),
    column("crowd", "UInt8", field(sample.crowd)),
    column("agreed", "UInt64", field(sample.agreed)),
    column("changed", "UInt64", field(sample.changed)),
    column("candidate_confidence", "Float32", field(sample.candidate_confidence)),
    column("candidate_id", "String", field(sample.candidate_id)),
    column("reasons", "String", field(sample.reasons)),
    column("screen_width", "UInt16", field(sample.screen_width)),
    column("screen_height", "UInt16", field(sample.screen_height)),
    column("ip_address", "String", field(sample.ip_address)),
    column("linked_id", "String", field(sample.linked_id)),
    column("tags", "String", field(sample.tags)),
    column("url", "String", field(sample.url)),
    column("user_agent", "String", field(sample.user_agent)),
    column("os_version", "String", field(sample.os_version)),
    column("model", "String", field(sample.model)),
    column("gpu_renderer", "String", field(sample.gpu_renderer)),
    column("timezone", "String", field(sample.timezone)),
    column("probe_numbers", "Array(UInt8)", field(sample.probe_numbers)),
    column("probe_values", "Array(Int32)", field(sample.probe_values)),
    column("measured", "UInt32", field(sample.measured)),
    column("flags", "UInt32", field(sample.flags)),
    column("suspect_score", "UInt16", field(sample.suspect_score)),
    column("findings", "Array(UInt8)", field(sample.findings)),
    column("finding_points", "Array(UInt16)", field(sample.finding_points)),
    column("country_code", "String", field(sample.country_code)),
    column("country_name", "String", field(sample.country_name)),
    column("city_name", "String", field(sample.city_name)),
    column("place_timezone", "String", field(sample.place_timezone)),
    column("latitude", "Float32", field(sample.latitude)),
    column("longitude", "Float32", field(sample.longitude)),
    column("accuracy_km", "UInt16", field(sample.accuracy_km)),
    column("asn", "UInt32", field(sample.asn)),
    column("asn_name", "String", field(sample.asn_name)),
    column("bot_name", "String", field(sample.bot_name)),
    column("bot_provider", "String", field(sample.bot_provider)),
    column("bot_category", "String", field(sample.bot_category)),
    column("bot_identity", "String", field(sample.bot_identity)),
    column("related", "Array(String)", field(sample.related)),
)
ROW_FORMAT = RowFormat(COLUMNS)


cdef int put_row(Buffer out, Result result) except -1:
    cdef const uint8_t* value
    cdef Text text
    cdef Array array
    cdef int i
    for i in range(column_count):
        value = <const uint8_t*><void*>result + columns[i].offset
        if columns[i].shape.is_array:
            array = (<const Array*>value)[0]
            put_varint(out, array.count)
            put(out, result.texts.data + array.start, array.size)
        elif columns[i].shape.width == 1:  # a copy of a constant size is one move, and no call
            put(out, value, 1)
        elif columns[i].shape.width == 4:
            put(out, value, 4)
        elif columns[i].shape.width == 8:
            put(out, value, 8)
        elif columns[i].shape.width:
            put(out, value, columns[i].shape.width)
        else:
            text = (<const Text*>value)[0]
            put_varint(out, text.size)
            put(out, result.texts.data + text.start, text.size)
    return 0
