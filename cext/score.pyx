"""How likely a visit is to come from a stored visitor: a logistic model whose terms are its explanation."""

cimport cython
from libc.math cimport fabs, log, log1p
from libc.stdint cimport uint16_t, uint32_t, uint64_t

from .hashing cimport NETWORK_INDEX, Traits
from .limits cimport PROFILE_NETWORKS
from .profile cimport EARLIER, Network
from .rules cimport MAJOR_SHIFT
from .signals cimport at, signal_count
from .system cimport DAY_MS

from tracio.signals import SIGNALS

cdef extern from *:
    int popcount "__builtin_popcountll"(uint64_t word)

cdef enum:
    UNCOUNTED = -1
    NEAR_FONTS = 2
    NEAR_RELEASES = 2

CLASSES = ("pc", "mac", "safari", "android", "uniform")
INDEX_NAMES = ("hardware", "software", "setup", "exact")
TERMS = {
    **{
        LEVELS * position + level: f"{signal.name}.{name}"
        for position, signal in enumerate(SIGNALS)
        for level, name in enumerate(("same", "changed", "near", "older"))
    },
    **dict(enumerate((
        "visitor.prior", "visitor.rivals",
        "network.same_address", "network.same_range", "network.other", "network.visits", "network.address_crowd",
        "network.range_crowd", "network.settled",
        "visitor.absence", "visitor.absence_without_update", "visitor.visits", "visitor.storages", "fonts.count",
        *[
            f"{index}_index.{name}"
            for index in INDEX_NAMES
            for name in ("shared", "crowd_at_home", "crowd_away", "crowd_of_others")
        ],
    ), start=<int>PRIOR)),
}


cdef bint was_seen(const uint32_t* earlier, uint32_t value) noexcept:
    cdef int i
    for i in range(EARLIER):
        if earlier[i] == value:
            return True
    return False


cdef int version_level(int before, int now) noexcept:
    if not before or not now:
        return UNCOUNTED
    if now <= before:
        return SAME if now == before else OLDER
    return NEAR if (now >> MAJOR_SHIFT) - (before >> MAJOR_SHIFT) <= NEAR_RELEASES else CHANGED


cdef bint is_rescaled(const uint16_t* before, const uint16_t* now) noexcept:
    """The same physical pixels: display scaling, and zoom in Firefox, trade the size against the ratio."""
    cdef int side
    cdef double pixels
    for side in (at.screen_width, at.screen_height):
        pixels = <double>before[side] * before[at.pixel_ratio]
        if fabs(<double>now[side] * now[at.pixel_ratio] - pixels) >= 0.005 * pixels:
            return False
    return True


cdef void find_levels(const Traits* visit, const Profile* profile, int* level) noexcept:
    """NEAR is a change with an everyday cause. Signals that move together count once."""
    cdef const uint16_t* now = &visit.mark[0]
    cdef const uint16_t* before = &profile.traits.mark[0]
    cdef uint32_t screen = screen_of(now, at.screen_width, at.screen_height)
    cdef int signal
    for signal in range(signal_count):
        level[signal] = UNCOUNTED if not now[signal] or not before[signal] else now[signal] != before[signal]
    level[at.user_agent] = version_level(profile.traits.browser_version, visit.browser_version)
    level[at.os_version] = version_level(before[at.os_version], now[at.os_version])

    cdef bint other_gpu = level[at.gpu_renderer] == CHANGED
    cdef bint updated = level[at.user_agent] > SAME or level[at.os_version] > SAME
    if other_gpu and was_seen(profile.history.gpus, now[at.gpu_renderer]):
        level[at.gpu_renderer] = NEAR
    level[at.gpu_vendor] = UNCOUNTED
    for signal in (at.canvas, at.webgl_extensions, at.webgl_parameters):
        if other_gpu:
            level[signal] = UNCOUNTED
        elif updated and level[signal] == CHANGED:
            level[signal] = NEAR
    if updated and level[at.audio] == CHANGED:
        level[at.audio] = NEAR

    if level[at.fonts] == CHANGED and popcount(visit.font_sketch ^ profile.traits.font_sketch) <= NEAR_FONTS:
        level[at.fonts] = NEAR
    if level[at.timezone] == CHANGED and was_seen(profile.history.timezones, now[at.timezone]):
        level[at.timezone] = NEAR
    if level[at.languages] == CHANGED:
        level[at.locale] = UNCOUNTED

    if level[at.screen_width] == CHANGED or level[at.screen_height] == CHANGED:
        level[at.screen_width] = (
            NEAR if was_seen(profile.history.screens, screen) or is_rescaled(before, now) else CHANGED
        )
        level[at.pixel_ratio] = level[at.screen_frame] = UNCOUNTED
    level[at.screen_height] = UNCOUNTED


cdef bint compare_networks(const Sighting* sighting, const Profile* profile, Evidence* evidence) noexcept:
    """Returns whether the visitor has used this very address."""
    cdef double crowd = log(max(sighting.counts[<int>NETWORK_INDEX], 1))
    cdef const Network* network
    cdef bint same_range = False
    cdef int i, known = 0
    for i in range(PROFILE_NETWORKS):
        network = &profile.networks[i]
        if not network.visits:
            continue
        if network.subscriber == sighting.hashes.subscriber:
            note(evidence, SAME_ADDRESS, 1)
            note(evidence, ADDRESS_VISITS, log(network.visits))
            note(evidence, ADDRESS_CROWD, crowd)
            return True
        same_range |= network.bucket == sighting.hashes.bucket[<int>NETWORK_INDEX]
        known += 1
    note(evidence, SAME_RANGE if same_range else OTHER_NETWORK, 1)
    note(evidence, RANGE_CROWD, crowd if same_range else 0)
    note(evidence, SETTLED, log(max(<double>profile.visits / max(known, 1), 1)))
    return False


@cython.final
cdef class Model:
    def __init__(self, weights):
        """`weights` is a tracio.identity.weights.Weights."""
        self.grown_population = weights.grown_population
        self.threshold = weights.threshold
        for row, device_class in enumerate(CLASSES):
            for term, name in TERMS.items():
                self.weights[row][term] = weights.terms[device_class].get(name, 0.0)
            for index, name in enumerate(INDEX_NAMES):
                self.usual_counts[row][index] = weights.usual_counts[device_class][name]

    cdef void compare(self, const Sighting* sighting, const Profile* profile, Evidence* evidence) noexcept:
        cdef int[MAX_SIGNALS] level
        cdef double absence = log1p(<double>max(sighting.now_ms - profile.last_seen_ms, 0) / DAY_MS)
        cdef int signal
        evidence.size = evidence.agreed = 0
        note(evidence, PRIOR, 1)
        find_levels(&sighting.hashes.traits, profile, level)
        for signal in range(signal_count):
            if level[signal] != UNCOUNTED:
                note(evidence, LEVELS * signal + level[signal], 1)
                evidence.agreed += level[signal] == SAME
        if level[at.fonts] == SAME or level[at.fonts] == NEAR:
            note(evidence, FONT_COUNT, log1p(min(sighting.fonts, 32)))
        self._compare_buckets(sighting, profile, compare_networks(sighting, profile, evidence), evidence)
        note(evidence, ABSENCE, absence)
        note(evidence, ABSENCE_WITHOUT_UPDATE, absence if level[at.user_agent] == SAME else 0)
        note(evidence, VISITS, log(min(max(profile.visits, 1), 32)))
        note(evidence, STORAGES, log(min(max(profile.storages, 1), 8)))

    cdef double total(self, DeviceClass device_class, const Evidence* evidence) noexcept:
        """The log-odds."""
        cdef const float* weights = self.weights[<int>device_class]
        cdef double total = 0
        cdef int i
        for i in range(evidence.size):
            total += weights[evidence.term[i]] * evidence.amount[i]
        return total

    cdef double _crowd(self, const Sighting* sighting, int index, bint shared) noexcept:
        """The log of how many others are in the bucket. A young site has not met them yet, so it assumes them."""
        cdef double youth = max(1 - <double>sighting.population / self.grown_population, 0)
        cdef double assumed = youth * self.usual_counts[<int>sighting.device_class][index]
        return log1p(max(sighting.counts[index] - shared, 0) + assumed)

    cdef void _compare_buckets(
        self, const Sighting* sighting, const Profile* profile, bint at_home, Evidence* evidence
    ) noexcept:
        cdef int index, first
        cdef bint shared
        for index in range(<int>NETWORK_INDEX):
            first = FIRST_INDEX_TERM + INDEX_TERMS * index
            shared = profile.history.bucket[index] == sighting.hashes.bucket[index]
            note(evidence, first + SHARED, shared)
            note(
                evidence,
                first + (CROWD_OF_OTHERS if not shared else CROWD_AT_HOME if at_home else CROWD_AWAY),
                self._crowd(sighting, index, shared),
            )
