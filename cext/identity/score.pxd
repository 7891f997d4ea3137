cimport cython
from libc.stdint cimport int64_t, uint16_t, uint32_t

from ..base.limits cimport MAX_SIGNALS
from ..signals.fields cimport DEVICE_CLASSES
from ..signals.hashing cimport INDEXES, Hashes
from .profile cimport Profile

# A term's number is stored in events, so terms are only ever appended. A signal's are LEVELS * signal + level.
cdef enum Level:
    SAME, CHANGED, NEAR, OLDER, LEVELS

cdef enum Term:
    PRIOR = MAX_SIGNALS * 4
    RIVALS
    ON_SAME_ADDRESS, ON_SAME_RANGE, ON_OTHER_NETWORK, ADDRESS_VISITS, NETWORK_CROWD, NETWORK_ALONE, SETTLED
    ABSENCE, LONG_ABSENCE, ABSENCE_WITHOUT_UPDATE, AGE, VISITS, STORAGES, FONT_COUNT, SITE_YOUTH
    OTHER_PHONE_SCREEN
    FIRST_INDEX_TERM

cdef enum IndexTerm:
    SHARED, ALONE, CROWD, CROWD_OF_OTHERS, INDEX_TERMS

# Where the visit is, against the networks that the visitor has used. At home the likely impostor is a twin in the
# same house or office, and elsewhere it is anyone with the model, so each place has weights of its own.
cdef enum Place:
    SAME_ADDRESS, SAME_RANGE, OTHER_NETWORK, PLACES

cdef enum:
    TERM_COUNT = FIRST_INDEX_TERM + 16
    MAX_EVIDENCE = MAX_SIGNALS + 32

cdef struct Evidence:
    int context  # the row of weights: PLACES * device class + place
    int size
    int agreed
    uint16_t[MAX_EVIDENCE] term
    float[MAX_EVIDENCE] amount

# One visit, as the model sees it.
cdef struct Sighting:
    const Hashes* hashes
    int64_t now_ms
    int64_t[<int>INDEXES] counts
    int64_t population
    int64_t site_age_ms


@cython.final
cdef class Model:
    cdef float[<int>DEVICE_CLASSES * <int>PLACES][TERM_COUNT] weights
    cdef float[<int>DEVICE_CLASSES][<int>INDEXES] usual_counts
    cdef int64_t grown_population
    cdef double threshold

    cdef void compare(self, const Sighting* sighting, const Profile* profile, Evidence* evidence) noexcept
    cdef double total(self, const Evidence* evidence) noexcept
    cdef void _compare_buckets(self, const Sighting* sighting, const Profile* profile, Evidence* evidence) noexcept


cdef inline void note(Evidence* evidence, int term, double amount) noexcept:
    if amount:
        evidence.term[evidence.size] = term
        evidence.amount[evidence.size] = amount
        evidence.size += 1


cdef inline uint32_t screen_of(const uint16_t* mark, int width, int height) noexcept:
    return <uint32_t>mark[width] << 16 | mark[height]
