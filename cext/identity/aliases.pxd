from libc.stdint cimport int64_t

from ..signals.hashing cimport Hashes
from .buckets cimport Shortlist

cdef int add_aliases(const Hashes* visit, list replies, Shortlist* shortlist, int64_t* counts) except -1
