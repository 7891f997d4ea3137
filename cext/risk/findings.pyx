"""From the findings that the checks have noted in a result to its flags and its score."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from ..base.bits cimport lowest_bit, popcount
from ..base.buffer cimport Cursor, cursor_over, put_bytes, put_decimal, put_int, put_text, take_int
from ..events.result cimport Text, array_since, span_in

import json

from .table import FINDINGS, POSITIONS, Flag

if len(FINDINGS) > MAX_FINDINGS:
    raise ImportError(f"there is room for {MAX_FINDINGS} findings")


cdef uint64_t bit_of(str code) except 0:
    """What a check sets in `Result.found`."""
    return 1 << POSITIONS[code]


cdef uint32_t ASSESSED = Flag.ASSESSED
# Honest devices show any of the other oddities together. These few agree that it runs another system.
cdef uint64_t UNUSUAL_FONTS = bit_of("unusual_fonts")
cdef uint64_t CONFIRM_FONTS = bit_of("unusual_gpu") | bit_of("unusual_touch") | bit_of("patched_browser")
cdef uint64_t INCONSISTENT_DEVICE = bit_of("inconsistent_device")
cdef uint32_t[MAX_FINDINGS] flags_of = [finding.flags for finding in FINDINGS] + [0] * (MAX_FINDINGS - len(FINDINGS))
cdef tuple JSON_STARTS = tuple([
    f'{{"code":"{finding.code}","message":{json.dumps(finding.message)},"points":'.encode() for finding in FINDINGS
])


@cython.final
cdef class Scorer:
    def __init__(self, points):
        """`points` are a site's own, by code."""
        for position, finding in enumerate(FINDINGS):
            self.points[position] = points.get(finding.code, finding.points)

    cdef int score(self, Result result) except -1:
        if result.found & UNUSUAL_FONTS and result.found & CONFIRM_FONTS:
            result.found |= INCONSISTENT_DEVICE
        cdef int count = popcount(result.found), position
        cdef Py_ssize_t start = result.texts.size
        cdef uint64_t left = result.found
        while left:
            position, left = lowest_bit(left), left & left - 1
            put_int(result.texts, position, 1)
            result.flags |= flags_of[position]
            result.suspect_score += self.points[position]
        result.findings = array_since(result, start, count)
        for position in range(count):
            put_int(result.texts, self.points[result.texts.data[start + position]], 2)
        result.finding_points = array_since(result, start + count, count)
        result.measured |= result.flags | ASSESSED
        return 0


cdef int put_findings(Buffer out, Result result) except -1:
    """As the JSON list that an event has under `tracio.risk`."""
    cdef const uint8_t* positions = result.texts.data + result.findings.start
    cdef Cursor points = cursor_over(span_in(result, Text(result.finding_points.start, result.finding_points.size)))
    cdef unsigned i
    put_int(out, c"[", 1)
    for i in range(result.findings.count):
        put_text(out, b"," if i else b"")
        put_bytes(out, <bytes>JSON_STARTS[positions[i]])
        put_decimal(out, take_int(&points, 2))
        put_int(out, c"}", 1)
    return put_int(out, c"]", 1)
