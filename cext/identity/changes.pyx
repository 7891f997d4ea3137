"""What has changed since a visitor's last visit, and whether one machine can have changed so much."""

from libc.stdint cimport uint16_t, uint32_t, uint64_t

from ..base.bits cimport popcount
from ..base.limits cimport PROFILE_NETWORKS
from ..signals.benign_changes cimport find_benign_changes
from ..signals.fields cimport at, signal_count
from ..signals.hashing cimport CORES_MARK, GPU_MARK, MEMORY_MARK, NETWORK_INDEX, TOUCH_MARK, is_other_hardware
from ..signals.quirks cimport MAJOR_SHIFT
from .profile cimport EARLIER, Lineage, find_lineage
from .score cimport screen_of

cdef enum:
    FEW_FONTS = 2
    MANY_PASSING = 4


cdef void report_changes(const Hashes* visit, const Profile* profile, Result result) noexcept:
    cdef const uint16_t* before = &profile.traits.mark[0]
    cdef const uint16_t* now = &visit.traits.mark[0]
    cdef uint64_t known = 0, changed = 0
    cdef int signal
    for signal in range(signal_count):
        known |= <uint64_t>((before[signal] != 0) & (now[signal] != 0)) << signal
        changed |= <uint64_t>(before[signal] != now[signal]) << signal
    if profile.traits.browser_version != visit.traits.browser_version:
        changed |= 1ULL << at.user_agent
    if before[at.model] == visit.former_model:  # 0.1.0 read the same user agent otherwise
        changed &= ~(1ULL << at.model)
    result.agreed = known & ~changed
    result.changed = known & changed
    result.last_seen_at = profile.last_seen_ms


cdef inline bint differs(const Hashes* visit, const Token* token, int mark) noexcept:
    return visit.hardware[mark] and token.hardware[mark] and visit.hardware[mark] != token.hardware[mark]


cdef inline bint has_changed(Result result, int signal) noexcept:
    return result.changed >> signal & 1


cdef bint is_among(const uint32_t* earlier, uint32_t value) noexcept:
    cdef int i
    for i in range(EARLIER):
        if earlier[i] == value:
            return True
    return False


cdef inline bint is_older(uint16_t now, uint16_t before) noexcept:
    return now and now >> MAJOR_SHIFT < before >> MAJOR_SHIFT


cdef bint is_new_network(const Hashes* visit, const Profile* profile) noexcept:
    cdef int i
    for i in range(PROFILE_NETWORKS):
        if profile.networks[i].bucket == visit.bucket[<int>NETWORK_INDEX]:
            return False
    return True


cdef bint is_other_machine(const Hashes* visit, const Token* token, const Profile* profile, Result result) noexcept:
    """After `report_changes`. It takes three changes, two of them lasting, or one lasting and many passing ones.

    Monitors, places and languages never suffice. What a driver or an update changes does not count.
    """
    if is_other_hardware(token.hardware, visit.hardware, visit.former_model):  # now that all marks are known
        return True
    if not result.changed:
        return False
    cdef const uint16_t* now = &visit.traits.mark[0]
    cdef const Lineage* lineage = find_lineage(profile, token.identity.lineage)
    # Another storage of the visitor may be a twin's, with other versions.
    cdef bint was_last = lineage != NULL and lineage.last_visit == profile.visits
    cdef bint is_updated = has_changed(result, at.user_agent) or has_changed(result, at.os_version)
    cdef int fonts = popcount(visit.traits.font_sketch ^ profile.traits.font_sketch) * has_changed(result, at.fonts)
    cdef int lasting = (
        (
            differs(visit, token, GPU_MARK) and has_changed(result, at.gpu_renderer)
            and not is_among(profile.history.gpus, now[at.gpu_renderer])
        )
        + (
            differs(visit, token, CORES_MARK)
            or differs(visit, token, MEMORY_MARK) and has_changed(result, at.memory_gb) and not is_updated
        )
        + (fonts > FEW_FONTS and not find_benign_changes(visit, &profile.traits).unknown >> at.fonts & 1)
        + (was_last and is_older(now[at.os_version], profile.traits.mark[at.os_version]))
        + (was_last and is_older(visit.traits.browser_version, profile.traits.browser_version))
    )
    if not lasting:
        return False
    cdef int passing = (
        differs(visit, token, TOUCH_MARK) + has_changed(result, at.languages)
        + (was_last and has_changed(result, at.audio) and not is_updated)
        + (has_changed(result, at.timezone) and not is_among(profile.history.timezones, now[at.timezone]))
        + (
            (has_changed(result, at.screen_width) or has_changed(result, at.screen_height))
            and not is_among(profile.history.screens, screen_of(now, at.screen_width, at.screen_height))
        )
        + is_new_network(visit, profile)
    )
    return passing >= MANY_PASSING or lasting >= 2 and lasting + passing >= 3
