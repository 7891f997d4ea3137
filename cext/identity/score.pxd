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
    MANY_CHANGES = FIRST_INDEX_TERM + 16
    OVERDUE, FIRST_RETURN, KEPT_STORAGES, BRIEF_STORAGES, STORAGE_RETURNED, FORMER_TWINS
    COPIES, COPIES_MADE_HERE, TWINS, NEIGHBOURS, RANGE_NEIGHBOURS, CANDIDATES, NETWORKS_USED
    TERM_COUNT

cdef enum IndexTerm:
    SHARED, ALONE, CROWD, CROWD_OF_OTHERS, INDEX_TERMS

# Where the visit is, against the networks that the visitor has used. At home the likely impostor is a twin in the
# same house or office, and elsewhere it is anyone with the model, so each place has weights of its own.
cdef enum Place:
    SAME_ADDRESS, SAME_RANGE, OTHER_NETWORK, PLACES

cdef enum:
    MAX_EVIDENCE = MAX_SIGNALS + 48

cdef struct Evidence:
    int context  # the row of weights: PLACES * device class + place
    int size
    int agreed
    uint16_t[MAX_EVIDENCE] term
    float[MAX_EVIDENCE] amount

# One visit, as the model sees it.
cdef struct Observation:
    const Hashes* hashes
    int64_t now_ms
    int64_t[<int>INDEXES] counts
    int64_t population
    int64_t site_age_ms

# The other candidates of a search, as one of them sees them.
cdef struct Competition:
    int copies  # profiles that an earlier miss may have made of the same device
    int copies_made_here  # of those, the ones that began where the other was known, as a colleague's would
    int twins  # as alike, but in use at the same time
    int[<int>PLACES] others  # all but the copies, by their place
    int64_t[<int>INDEXES] counts  # the buckets', less the copies


@cython.final
cdef class Model:
    cdef float[<int>DEVICE_CLASSES * <int>PLACES][TERM_COUNT] weights
    cdef float[<int>DEVICE_CLASSES][<int>INDEXES] usual_counts
    cdef int64_t grown_population
    cdef double threshold

    cdef void compare(self, const Observation* observation, const Profile* profile, Evidence* evidence) noexcept
    cdef double total(self, const Evidence* evidence) noexcept
    cdef void compare_competition(
        self, const Observation* observation, const Profile* profile, const Competition* competition, Evidence* evidence
    ) noexcept
    cdef void _compare_buckets(
        self, const Observation* observation, const Profile* profile, const int64_t* counts, Evidence* evidence
    ) noexcept


cdef inline void note(Evidence* evidence, int term, double amount) noexcept:
    if amount:
        evidence.term[evidence.size] = term
        evidence.amount[evidence.size] = amount
        evidence.size += 1


cdef inline Place place_of(const Evidence* evidence) noexcept:
    return <Place>(evidence.context % <int>PLACES)


cdef inline uint32_t screen_of(const uint16_t* mark, int width, int height) noexcept:
    return <uint32_t>mark[width] << 16 | mark[height]
