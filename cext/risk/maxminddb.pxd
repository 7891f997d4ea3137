# The parts of libmaxminddb that are used.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef extern from "<maxminddb.h>" nogil:
    enum:
        MMDB_MODE_MMAP
        MMDB_SUCCESS
        MMDB_RECORD_TYPE_SEARCH_NODE, MMDB_RECORD_TYPE_EMPTY, MMDB_RECORD_TYPE_DATA
        MMDB_DATA_TYPE_MAP, MMDB_DATA_TYPE_ARRAY, MMDB_DATA_TYPE_UTF8_STRING, MMDB_DATA_TYPE_DOUBLE
        MMDB_DATA_TYPE_FLOAT, MMDB_DATA_TYPE_UINT16, MMDB_DATA_TYPE_UINT32, MMDB_DATA_TYPE_UINT64, MMDB_DATA_TYPE_INT32

    ctypedef struct MMDB_metadata_s:
        uint32_t node_count
        uint16_t ip_version
        const char* database_type
        uint64_t build_epoch

    ctypedef struct MMDB_s:
        uint32_t data_section_size
        MMDB_metadata_s metadata

    ctypedef struct MMDB_entry_s:
        const MMDB_s* mmdb
        uint32_t offset

    ctypedef struct MMDB_entry_data_s:
        uint32_t type
        uint32_t data_size
        const char* utf8_string
        double double_value
        float float_value
        uint16_t uint16
        uint32_t uint32
        uint64_t uint64
        int32_t int32

    ctypedef struct MMDB_entry_data_list_s:
        MMDB_entry_data_s entry_data
        MMDB_entry_data_list_s* next

    ctypedef struct MMDB_search_node_s:
        uint64_t left_record, right_record
        uint8_t left_record_type, right_record_type
        MMDB_entry_s left_record_entry, right_record_entry

    int MMDB_open(const char* filename, uint32_t flags, MMDB_s* mmdb)
    void MMDB_close(MMDB_s* mmdb)
    const char* MMDB_strerror(int status)
    int MMDB_read_node(const MMDB_s* mmdb, uint32_t number, MMDB_search_node_s* node)
    int MMDB_get_entry_data_list(MMDB_entry_s* start, MMDB_entry_data_list_s** values)
    void MMDB_free_entry_data_list(MMDB_entry_data_list_s* values)
