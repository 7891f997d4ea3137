"""Buckets that may list the visitor under other values: as 0.1.0 read them, or as an ordinary window shows them."""

from libc.stdint cimport int64_t

from .buckets cimport decode_bucket


cdef int add_aliases(const Hashes* visit, list replies, Shortlist* shortlist, int64_t* counts) except -1:
    """The last replies are those of the visit's aliases. Whoever they count is a lookalike of the visit too."""
    cdef int i, index
    for i in range(visit.alias_count):
        index = visit.aliases[i].index
        counts[index] += decode_bucket(index, replies[len(replies) - visit.alias_count + i], shortlist)
    return 0
