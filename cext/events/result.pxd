cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from ..base.buffer cimport Buffer, Span, put
from ..base.visitor cimport VisitorId

# A stretch of a Result's `texts`.
cdef struct Text:
    uint32_t start, size

cdef struct Array:
    uint32_t start, size  # of the items, end to end, each as a row holds it
    uint32_t count

cdef enum Burst:
    ADDRESS_BURST = 1
    NETWORK_BURST = 2


# What the stages learn of one visit. The answer and the row read this, and nothing else of the stages.
# Each field that is stored is also a line in the column table, in row.pyx.
@cython.final
cdef class Result:
    cdef Buffer texts

    # From the request
    cdef uint32_t site
    cdef int64_t timestamp  # milliseconds, like every time here
    cdef uint32_t suffix  # tells apart a visitor's events in one millisecond
    cdef Text ip_address

    # From the normalizer
    cdef Text linked_id, url, user_agent, os_version, model, gpu_renderer, timezone
    cdef Text tags  # a JSON object, or empty
    cdef uint16_t screen_width, screen_height
    cdef Array probe_numbers  # the position in their table of the probes that had an answer
    cdef Array probe_values  # those answers

    # From the resolver
    cdef VisitorId visitor_id
    cdef uint8_t match  # a Match
    cdef float confidence
    cdef int64_t first_seen_at
    cdef int64_t last_seen_at  # the visit before this one; 0 if unknown
    cdef uint64_t lineage
    cdef uint8_t joined  # the Match by which the lineage first joined the visitor
    cdef uint8_t degraded, replayed
    cdef uint8_t crowd  # the visit got a new ID because its best candidate has twins
    cdef uint64_t agreed, changed  # a bit per signal, against the visitor's profile
    cdef Text candidate_id  # the best candidate of a visit that got a new ID
    cdef float candidate_confidence
    cdef Text reasons  # see Search.report
    cdef Array related  # see Relations.report

    # From the address
    cdef Text country_code, country_name, city_name, place_timezone
    cdef float latitude, longitude  # both 0 if unknown
    cdef uint16_t accuracy_km
    cdef uint32_t asn
    cdef Text asn_name
    cdef Text bot_name, bot_provider, bot_category, bot_identity  # of a bot that says who it is

    # From the risk checks
    cdef uint32_t measured, flags  # a bit per Flag: whether it is known, and whether it is true
    cdef uint16_t suspect_score
    cdef Array findings  # their positions in their table
    cdef Array finding_points

    # Between stages, and not stored
    cdef uint64_t found  # a bit per finding
    cdef uint32_t visits_today  # 0 if unknown
    cdef float earlier_latitude, earlier_longitude  # of the visit before, if both have a place and it is another
    cdef uint8_t bursts  # those in which the visitor has lately arrived


cdef Result new_result()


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
