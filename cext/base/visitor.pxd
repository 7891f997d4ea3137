# A visitor's ID, and how a visit came by it.
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

cdef enum:
    VISITOR_BYTES = 20
    CERTAIN = 10000  # confidences are kept in parts of this

cdef struct VisitorId:
    uint8_t[VISITOR_BYTES] text

# Stored in tokens and events.
cdef enum Match:
    NEW_MATCH = 1, TOKEN_MATCH, HARDWARE_MATCH, SOFTWARE_MATCH

# One storage's hold on a visitor ID. It survives every reissue of the token.
cdef struct Identity:
    VisitorId visitor
    int64_t first_seen_ms
    uint64_t lineage
    uint16_t confidence  # of the match that joined this storage to the visitor
    Match joined
