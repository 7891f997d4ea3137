"""A young site's census: how many visitors it has had, and since when. It takes the place of the bucket numbered 0.

Both are one integer, the minute in its upper half, so that INCR counts a visitor.
"""

from libc.stdlib cimport strtoll

from ..redis.keys cimport BUCKET_KEY, hashed_key
from ..redis.replies cimport cursor_in

cdef enum:
    MINUTE_MS = 60000


cdef Key census_key(uint32_t site) noexcept:
    return hashed_key(BUCKET_KEY, site, 0)


cdef Census decode_census(object reply) except *:
    cdef int64_t number = 0 if reply is None else strtoll(<const char*>cursor_in(reply).at, NULL, 10)
    return Census(<uint32_t>number, (number >> 32) * MINUTE_MS)


cdef int add_to_census(Store store, uint32_t site, int64_t now_ms, int64_t lifetime_s, bint is_found) except -1:
    cdef Key key = census_key(site)
    if not is_found:
        store.begin("SET", &key, 4)
        store.integer(now_ms // MINUTE_MS << 32)
        store.word("NX")
        store.word("EX")
        store.integer(lifetime_s)
        store.write(None, 0)
    store.begin("INCR", &key, 0)
    return store.write(None, 0)
