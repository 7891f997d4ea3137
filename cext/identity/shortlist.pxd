from libc.stdint cimport int64_t, uint32_t, uint64_t

from ..base.limits cimport BUCKET_VISITORS
from ..signals.hashing cimport INDEXES
from .records cimport PackedId, Records

# A bucket that a search has read.
cdef struct Searched:
    int index
    uint64_t hashed
    Records records

cdef struct Listed:
    PackedId visitor
    float rarity  # of the buckets that list it, summed
    uint32_t listed_s
    uint32_t sketch
    int indexes  # a bit for each that lists it

cdef struct Shortlist:
    int size
    int unlike  # visitors that were left off it for their sketches
    Listed[<int>INDEXES * BUCKET_VISITORS] entries

cdef void fill(Shortlist* shortlist, const Searched* buckets, int count, int64_t* counts) noexcept
cdef void shorten(Shortlist* shortlist, uint32_t sketch) noexcept
