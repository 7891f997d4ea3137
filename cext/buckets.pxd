from libc.stdint cimport int64_t, uint32_t, uint64_t

from .commands cimport Store, Waiter
from .hashing cimport INDEXES
from .limits cimport BUCKET_VISITORS
from .token cimport VisitorId

cdef struct Listed:
    VisitorId visitor
    float rarity  # of the buckets that list it, summed
    int64_t listed_s

cdef struct Shortlist:
    int size
    Listed[<int>INDEXES * BUCKET_VISITORS] entries

cdef int read_bucket(Store store, uint32_t site, uint64_t bucket, Waiter waiter, int tag) except -1
cdef int64_t decode_bucket(list reply, Shortlist* shortlist) except -1
cdef void rank(Shortlist* shortlist) noexcept

cdef int count_in(Store store, uint32_t site, uint64_t bucket, int change) except -1
cdef int list_in(Store store, uint32_t site, uint64_t bucket, const VisitorId* visitor, int64_t now_ms) except -1
cdef int unlist_from(Store store, uint32_t site, uint64_t bucket, const VisitorId* visitor) except -1
cdef int trim(Store store, uint32_t site, uint64_t bucket) except -1
cdef int expire_bucket(Store store, uint32_t site, uint64_t bucket, int64_t seconds) except -1
