from libc.stdint cimport int16_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from ..base.buffer cimport Span
from ..base.limits cimport PROFILE_LINEAGES, PROFILE_NETWORKS
from ..base.visitor cimport VisitorId
from ..redis.commands cimport Store, Waiter
from ..redis.keys cimport Key
from ..signals.hashing cimport NETWORK_INDEX, Traits

cdef enum:
    EARLIER = 2  # screens, GPUs and timezones that a profile remembers besides the latest

# What a write may cover. The tiers' bits are 1 << tier.
cdef enum Part:
    LISTING = 8
    COUNTERS = 16

cdef enum State:
    ABSENT, PRESENT, ERASED, TOO_NEW

cdef struct Network:
    uint64_t bucket
    uint32_t subscriber
    uint8_t visits  # 0 is an empty entry
    uint8_t recorded_visits  # as the listing has them; later ones are among the counters

cdef struct Stamp:
    int64_t client_ms
    uint32_t random

cdef struct Lineage:
    uint64_t id  # 0 is an empty slot
    uint32_t last_visit  # the profile's count of visits at that time
    bint has_returned

cdef struct History:
    uint64_t[<int>NETWORK_INDEX] bucket
    uint32_t[EARLIER] screens
    uint32_t[EARLIER] gpus
    uint32_t[EARLIER] timezones

cdef struct Activity:
    int16_t latitude, longitude  # of the latest visit, in tenths of a degree; both 0 if unknown
    uint32_t day_start_s  # 0 until the visitor's first day is over
    uint32_t visits_before  # that day
    uint32_t bursts  # in which the visitor arrived

cdef struct Profile:
    VisitorId visitor  # from the key
    bint is_stored
    Traits traits
    # The listing
    int64_t first_seen_ms
    int levels  # how many of the nested indexes have an entry for the visitor: see buckets.pyx
    History history
    Network[PROFILE_NETWORKS] networks
    # The counters
    Activity activity
    Lineage[PROFILE_LINEAGES] lineages
    int64_t last_seen_ms
    int64_t renewed_ms  # when the expiry of the profile and its buckets was last pushed back
    int64_t crowd_until_ms
    uint32_t visits
    uint16_t storages
    uint16_t confidence  # of the latest match made without a token
    uint32_t last_return  # the visit at which a lineage last came back after another's visit
    uint32_t returner

cdef int read_profile(Store store, uint32_t site, const VisitorId* visitor, Waiter waiter, int tag) except -1
cdef State decode_profile(object reply, const VisitorId* visitor, Profile* profile) except *
cdef State decode_listing(Span stored, Profile* profile) noexcept
cdef bytes encode_listing(const Profile* profile)
cdef int build_hset(Store store, const Key* key, const Profile* profile, int parts, int more) except -1
cdef bint is_listed_in(const Profile* profile, uint64_t bucket) noexcept
cdef bint has_used(const Profile* profile, uint32_t subscriber) noexcept
cdef const Lineage* find_lineage(const Profile* profile, uint64_t lineage) noexcept
