# setup.py makes result.pxd from result_template.pxd.
# It repeats the lines with a placeholder for each field of table.py.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from ..base.buffer cimport Buffer, Span, put
from ..base.visitor cimport VisitorId

# A stretch of a Result's `texts`.
cdef struct Text:
    uint32_t start, size

cdef struct Array:
    uint32_t start, size  # of the items, end to end, each as a row holds it
    uint32_t count

ctypedef uint8_t Bool
ctypedef uint8_t MatchName  # a Match
ctypedef uint8_t UInt8
ctypedef uint16_t UInt16
ctypedef uint32_t UInt32
ctypedef uint64_t UInt64
ctypedef int32_t Int32
ctypedef float Float32
ctypedef int64_t Time
ctypedef Text Binary

cdef enum Burst:
    ADDRESS_BURST = 1
    NETWORK_BURST = 2


# What the stages learn of one visit. The answer and the row read this, and nothing else of the stages.
@cython.final
cdef class Result:
    cdef Buffer texts
    cdef uint32_t site
    cdef FIELD_TYPE FIELD_NAME

    # Between stages, and not stored
    cdef uint64_t found  # a bit per finding
    cdef uint32_t visits_today  # 0 if unknown
    cdef float earlier_latitude, earlier_longitude  # of the visit before, if both have a place and it is another
    cdef uint8_t bursts  # those in which the visitor has lately arrived


cdef Result new_result()


cdef inline Py_ssize_t offset_of(Result result, str column) except -1:
    if column == "site": return <char*>&result.site - <char*><void*>result  # no-cython-lint
    if column == "FIELD_NAME": return <char*>&result.FIELD_NAME - <char*><void*>result  # no-cython-lint
    raise ImportError(f"the field {column} is newer than the compiled code; build again")


cdef inline Text text_since(Result result, Py_ssize_t start) noexcept:
    """What was put into `texts` since it had this size."""
    return Text(start, result.texts.size - start)


cdef inline Array array_since(Result result, Py_ssize_t start, int count) noexcept:
    return Array(start, result.texts.size - start, count)


cdef inline Text keep_text(Result result, Span text) except *:
    put(result.texts, text.data, text.size)
    return Text(result.texts.size - text.size, text.size)


cdef inline Span span_in(Result result, Text text) noexcept:
    """Valid until `texts` next grows."""
    return Span(result.texts.data + text.start, text.size)
