"""How likely a visit is to come from a stored visitor: a logistic model whose terms are its explanation."""

cimport cython
from libc.math cimport fabs, log, log1p, pow
from libc.stdint cimport int64_t, uint16_t, uint32_t

from ..base.bits cimport popcount
from ..base.limits cimport PROFILE_LINEAGES, PROFILE_NETWORKS, SITTING_MS
from ..base.system cimport DAY_MS
from ..signals.benign_changes cimport BenignChanges, find_benign_changes
from ..signals.fields cimport UNIFORM_CLASS, DeviceClass, at, is_handheld, signal_count
from ..signals.hashing cimport NETWORK_INDEX, Traits, is_alias
from ..signals.quirks cimport MAJOR_SHIFT
from .profile cimport EARLIER, Network

from ..signals.table import SIGNALS

cdef enum:
    UNCOUNTED = -1
    NEAR_FONTS = 2
    NEAR_RELEASES = 2
    NEAR_SYSTEMS = 12  # one update took Windows from 15 to 19, and macOS from 15 to 26
    STOCK_FONTS = 6
    STOCK_CAUTION = 40
    # Times count only within these, so that weights are not stretched past their data.
    SHORTEST_DAYS = 10
    LONGEST_DAYS = 90
    USUAL_ABSENCE_DAYS = 5

cdef int[3] MONITOR = [
    [signal.name for signal in SIGNALS].index(name) for name in ("color_depth", "color_gamut", "hdr")
]

CLASSES = ("pc", "mac", "safari", "android", "uniform")
PLACE_NAMES = ("same_address", "same_range", "other_network")
CONTEXTS = tuple([f"{device_class}/{place}" for device_class in CLASSES for place in PLACE_NAMES])
INDEX_NAMES = ("hardware", "software", "setup", "exact")
TERMS = {
    **{
        LEVELS * position + level: f"{signal.name}.{name}"
        for position, signal in enumerate(SIGNALS)
        for level, name in enumerate(("same", "changed", "near", "older"))
    },
    **dict(enumerate((
        "visitor.prior", "visitor.rivals",
        "network.same_address", "network.same_range", "network.other", "network.visits", "network.crowd",
        "network.alone", "network.settled",
        "visitor.absence", "visitor.long_absence", "visitor.absence_without_update", "visitor.age", "visitor.visits",
        "visitor.storages", "fonts.count", "site.youth", "phone_screen.changed",
        *[
            f"{index}_index.{name}"
            for index in INDEX_NAMES
            for name in ("shared", "alone", "crowd", "crowd_of_others")
        ],
        "signals.many_changed",
        "visitor.overdue", "visitor.first_return", "storages.kept", "storages.brief", "storages.returned",
        "visitor.former_twins", "others.copies", "others.copies_made_here", "others.twins", "others.at_address",
        "others.in_range", "others.elsewhere", "network.used",
    ), start=<int>PRIOR)),
}


cdef bint was_seen(const uint32_t* earlier, uint32_t value) noexcept:
    cdef int i
    for i in range(EARLIER):
        if earlier[i] == value:
            return True
    return False


cdef int version_level(int before, int now, int near_releases) noexcept:
    if not before or not now:
        return UNCOUNTED
    if now <= before:
        return SAME if now == before else OLDER
    return NEAR if (now >> MAJOR_SHIFT) - (before >> MAJOR_SHIFT) <= near_releases else CHANGED


cdef bint is_rescaled(const uint16_t* before, const uint16_t* now) noexcept:
    """The same physical pixels: display scaling, and zoom in Firefox, trade the size against the ratio."""
    cdef int[2] sides = [at.screen_width, at.screen_height]
    cdef int side
    cdef double pixels
    for side in sides:
        pixels = <double>before[side] * before[at.pixel_ratio]
        if fabs(<double>now[side] * now[at.pixel_ratio] - pixels) >= 0.005 * pixels:
            return False
    return True


cdef void find_levels(const Hashes* hashes, const Profile* profile, int* level) noexcept:
    """NEAR is a change with an everyday cause. Signals that move together count once."""
    cdef const Traits* visit = &hashes.traits
    cdef BenignChanges benign = find_benign_changes(hashes, &profile.traits)
    cdef const uint16_t* now = &visit.mark[0]
    cdef const uint16_t* before = &profile.traits.mark[0]
    cdef uint32_t screen = screen_of(now, at.screen_width, at.screen_height)
    cdef int[3] drawn = [at.canvas, at.webgl_extensions, at.webgl_parameters]
    cdef int signal
    for signal in range(signal_count):
        level[signal] = UNCOUNTED if not now[signal] or not before[signal] else now[signal] != before[signal]
        if (benign.same | benign.unknown) >> signal & 1:
            level[signal] = SAME if benign.same >> signal & 1 else UNCOUNTED
    level[at.user_agent] = version_level(profile.traits.browser_version, visit.browser_version, NEAR_RELEASES)
    level[at.os_version] = version_level(before[at.os_version], now[at.os_version], NEAR_SYSTEMS)

    cdef bint other_gpu = level[at.gpu_renderer] == CHANGED
    cdef bint updated = level[at.user_agent] > SAME or level[at.os_version] > SAME
    if other_gpu and was_seen(profile.history.gpus, now[at.gpu_renderer]):
        level[at.gpu_renderer] = NEAR
    level[at.gpu_vendor] = UNCOUNTED
    for signal in drawn:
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
        for signal in MONITOR:
            level[signal] = UNCOUNTED
    level[at.screen_height] = UNCOUNTED


cdef int count_changes(const int* level, const Traits* visit, const Traits* before) noexcept:
    """Of signals with no common cause. One device changes one at a time; another machine differs in several."""
    cdef int[8] separate = [
        at.gpu_renderer, at.memory_gb, at.touch_points, at.os_version, at.fonts, at.timezone, at.languages,
        at.screen_width,
    ]
    cdef int signal, changes = 0
    for signal in separate:
        changes += level[signal] == CHANGED
    # A laptop's two GPUs are mostly of two makers.
    return changes + (level[at.gpu_renderer] == CHANGED and visit.mark[at.gpu_vendor] == before.mark[at.gpu_vendor])


cdef Place compare_networks(const Hashes* visit, const Profile* profile, Evidence* evidence) noexcept:
    cdef const Network* network
    cdef Place place = OTHER_NETWORK
    cdef int i, known = 0
    for i in range(PROFILE_NETWORKS):
        network = &profile.networks[i]
        if not network.visits:
            continue
        known += 1
        if network.subscriber == visit.subscriber:
            place = SAME_ADDRESS
            note(evidence, ADDRESS_VISITS, log(network.visits))
            break
        if network.bucket == visit.bucket[<int>NETWORK_INDEX] or is_alias(visit, network.bucket):
            place = SAME_RANGE
    note(evidence, ON_SAME_ADDRESS + <int>place, 1)
    note(evidence, NETWORKS_USED, log(max(known, 1)))
    note(evidence, SETTLED, log(min(max(<double>profile.visits / max(known, 1), 1), 32)))
    return place


cdef void compare_storages(const Profile* profile, Evidence* evidence) noexcept:
    """One person's extra storages are mostly private windows, which visit once. Colleagues keep theirs."""
    cdef int i, kept = 0, brief = 0
    for i in range(PROFILE_LINEAGES):
        kept += profile.lineages[i].has_returned
        brief += profile.lineages[i].id and not profile.lineages[i].has_returned
    note(evidence, STORAGES, log(min(max(profile.storages, 1), 4)))
    note(evidence, KEPT_STORAGES, max(kept - 1, 0))
    note(evidence, BRIEF_STORAGES, brief if profile.visits > 1 else 0)
    note(evidence, STORAGE_RETURNED, profile.last_return != 0)
    note(evidence, FORMER_TWINS, profile.crowd_until_ms != 0)


cdef inline double days(int64_t duration_ms) noexcept:
    return min(<double>max(duration_ms, 0) / DAY_MS, LONGEST_DAYS)


@cython.final
cdef class Model:
    def __init__(self, weights):
        self.grown_population = weights.grown_population
        self.threshold = weights.threshold
        for row, context in enumerate(CONTEXTS):
            for term, name in TERMS.items():
                self.weights[row][term] = weights.terms[context].get(name, 0.0)
        for row, device_class in enumerate(CLASSES):
            for index, name in enumerate(INDEX_NAMES):
                self.usual_counts[row][index] = weights.usual_counts[device_class][name]

    cdef void compare(self, const Observation* observation, const Profile* profile, Evidence* evidence) noexcept:
        cdef DeviceClass device_class = observation.hashes.device_class
        cdef int[MAX_SIGNALS] level
        cdef double absence = days(observation.now_ms - profile.last_seen_ms)
        cdef double age = days(profile.last_seen_ms - profile.first_seen_ms)
        cdef int signal
        evidence.size = evidence.agreed = 0
        note(evidence, PRIOR, 1)
        find_levels(observation.hashes, profile, level)
        for signal in range(signal_count):
            if level[signal] != UNCOUNTED:
                note(evidence, LEVELS * signal + level[signal], 1)
                evidence.agreed += level[signal] == SAME
        cdef int changes = count_changes(level, &observation.hashes.traits, &profile.traits)
        note(evidence, MANY_CHANGES, changes * (changes - 1) // 2)
        if level[at.fonts] == SAME or level[at.fonts] == NEAR:
            note(evidence, FONT_COUNT, log1p(min(observation.hashes.font_count, 32)))
        # A phone's screen is part of its model. Safari's private tabs misreport it, but they also noise the audio.
        if is_handheld(device_class) and level[at.screen_width] == CHANGED and level[at.audio] != CHANGED:
            note(evidence, OTHER_PHONE_SCREEN, 1)
        evidence.context = <int>PLACES * <int>device_class + compare_networks(observation.hashes, profile, evidence)
        note(evidence, ABSENCE, log1p(absence))
        note(evidence, LONG_ABSENCE, absence / 30)
        note(evidence, ABSENCE_WITHOUT_UPDATE, absence / 30 if level[at.user_agent] == SAME else 0)
        note(evidence, AGE, log1p(age))
        note(evidence, VISITS, log(min(max(profile.visits, 1), 32)))
        note(evidence, OVERDUE, log1p(absence * min(profile.visits, 32) / (age + USUAL_ABSENCE_DAYS)))
        note(evidence, FIRST_RETURN, profile.visits <= 1)
        compare_storages(profile, evidence)

    cdef void compare_competition(
        self, const Observation* observation, const Profile* profile, const Competition* competition, Evidence* evidence
    ) noexcept:
        """After `compare`: the terms that depend on who else could have made the visit."""
        cdef const int* others = &competition.others[0]
        cdef int64_t on_network = competition.counts[<int>NETWORK_INDEX]
        if place_of(evidence) != OTHER_NETWORK:
            note(evidence, NETWORK_CROWD, log(max(on_network, 1)))
            note(evidence, NETWORK_ALONE, on_network <= 1)
        self._compare_buckets(observation, profile, competition.counts, evidence)
        note(evidence, COPIES, log1p(competition.copies))
        note(evidence, COPIES_MADE_HERE, log1p(competition.copies_made_here))
        note(evidence, TWINS, log1p(competition.twins))
        note(evidence, NEIGHBOURS, log1p(others[<int>SAME_ADDRESS]))
        note(evidence, RANGE_NEIGHBOURS, log1p(others[<int>SAME_RANGE]))
        note(evidence, CANDIDATES, log1p(others[<int>OTHER_NETWORK]))

    cdef double total(self, const Evidence* evidence) noexcept:
        """The log-odds."""
        cdef const float* weights = self.weights[evidence.context]
        cdef double total = 0
        cdef int i
        for i in range(evidence.size):
            total += weights[evidence.term[i]] * evidence.amount[i]
        return total

    cdef void _compare_buckets(
        self, const Observation* observation, const Profile* profile, const int64_t* counts, Evidence* evidence
    ) noexcept:
        """What matters is how often lookalikes arrive: a bucket's count, over the time in which it was counted.

        A young site has not met its lookalikes yet. It assumes the usual counts for the visitors that it lacks of
        a grown site, and the time that meeting them would take. For a device with only its stock fonts, which is
        like all others of its model, a very young site assumes far more on other addresses: an iPhone is common
        before the first one arrives.
        """
        cdef double grown = min(<double>max(observation.population, 1) / self.grown_population, 1)
        cdef double counted_days = min(max(max(days(observation.site_age_ms), 1) / grown, SHORTEST_DAYS), LONGEST_DAYS)
        cdef bint is_away = place_of(evidence) != SAME_ADDRESS
        cdef const Hashes* visit = observation.hashes
        cdef bint is_stock = visit.font_count <= STOCK_FONTS or visit.device_class == UNIFORM_CLASS
        cdef double caution = STOCK_CAUTION * pow(1 - grown, 8) if is_away and is_stock else 0
        cdef double usual, others
        cdef int index, first
        cdef bint shared
        # A new site is still meeting each office's twins, but a return within the same sitting is not one of them.
        if is_away or observation.now_ms - profile.last_seen_ms >= SITTING_MS:
            note(evidence, SITE_YOUTH, log(LONGEST_DAYS / counted_days))
        for index in range(<int>NETWORK_INDEX):
            first = FIRST_INDEX_TERM + INDEX_TERMS * index
            shared = profile.history.bucket[index] == observation.hashes.bucket[index]
            shared |= is_alias(observation.hashes, profile.history.bucket[index])
            usual = self.usual_counts[<int>observation.hashes.device_class][index]
            others = max(counts[index] - shared, 0) + (1 - grown) * usual + caution * max(usual, 1)
            note(evidence, first + SHARED, shared)
            note(evidence, first + ALONE, max(1 - others, 0))
            note(evidence, first + (CROWD if shared else CROWD_OF_OTHERS), log1p(others))
