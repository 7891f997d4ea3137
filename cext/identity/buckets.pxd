from libc.stdint cimport int64_t, uint32_t, uint64_t

from ..base.limits cimport BUCKET_VISITORS
from ..base.visitor cimport VisitorId
from ..redis.commands cimport Store, Waiter
from ..signals.hashing cimport INDEXES

cdef enum:
    CENSUS_BUCKET = 0  # lists nobody: it counts a young site's visitors, and knows when the first one came

cdef struct Census:
    int64_t population
    int64_t since_ms

cdef struct Listed:
    VisitorId visitor
    float rarity  # of the buckets that list it, summed
    int64_t listed_s
    int indexes  # a bit for each that lists it

cdef struct Shortlist:
    int size
    Listed[<int>INDEXES * BUCKET_VISITORS] entries

cdef int read_bucket(Store store, uint32_t site, uint64_t bucket, Waiter waiter, int tag) except -1
cdef int64_t decode_bucket(int index, object reply, Shortlist* shortlist) except -1
cdef Census decode_census(object reply) except *
cdef void rank(Shortlist* shortlist) noexcept

cdef int count_in(Store store, uint32_t site, uint64_t bucket) except -1
cdef int count_out(Store store, uint32_t site, uint64_t bucket) except -1
cdef int add_to_census(Store store, uint32_t site, int64_t now_ms) except -1
cdef int list_in(Store store, uint32_t site, uint64_t bucket, const VisitorId* visitor, int64_t now_ms) except -1
cdef int unlist_from(Store store, uint32_t site, uint64_t bucket, const VisitorId* visitor) except -1
cdef int trim(Store store, uint32_t site, uint64_t bucket) except -1
cdef int expire_bucket(Store store, uint32_t site, uint64_t bucket, int64_t seconds, Waiter waiter, int tag) except -1
