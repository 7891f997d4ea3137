"""How a visit changes a profile."""

from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memcmp, memmove, memset

from ..base.limits cimport CROWD_DAYS, PROFILE_LINEAGES, PROFILE_NETWORKS, SITTING_MS
from ..base.system cimport DAY_MS
from ..signals.fields cimport ENVIRONMENT, HARDWARE, SOFTWARE, TIERS, at, tier_members, tier_size
from ..signals.hashing cimport NETWORK_INDEX, Traits
from .buckets cimport NESTED, NESTING, has_entry_in, level_of
from .profile cimport COUNTERS, EARLIER, LISTING, History, Lineage, Network, is_listed_in
from .score cimport screen_of

cdef enum:
    RENEWALS_PER_IDLE_TIME = 8  # expiry is pushed back this often, not on every visit
    ADDRESS_VISITS_COUNTED = 4  # a higher count would add nothing to the score


cdef int64_t lifetime_s(Site site) noexcept:
    return (site.idle_ms + site.idle_ms // RENEWALS_PER_IDLE_TIME) // 1000


cdef void push(uint32_t* earlier, uint32_t before, uint32_t now) noexcept:
    if before and now and before != now and earlier[0] != before:
        memmove(earlier + 1, earlier, (EARLIER - 1) * sizeof(uint32_t))
        earlier[0] = before


cdef int update_traits(Profile* profile, const Traits* visit) noexcept:
    """An unknown signal leaves the stored one alone."""
    cdef Traits* stored = &profile.traits
    cdef int tier, i, signal, parts = 0
    if visit.browser_version != stored.browser_version:
        stored.browser_version = visit.browser_version
        parts = 1 << HARDWARE
    if visit.first_language and visit.first_language != stored.first_language:
        stored.first_language = visit.first_language
        parts |= 1 << ENVIRONMENT
    if memcmp(stored.tier, visit.tier, sizeof(stored.tier)) == 0:
        return parts
    push(profile.history.gpus, stored.mark[at.gpu_renderer], visit.mark[at.gpu_renderer])
    push(profile.history.timezones, stored.mark[at.timezone], visit.mark[at.timezone])
    push(
        profile.history.screens,
        screen_of(stored.mark, at.screen_width, at.screen_height),
        screen_of(visit.mark, at.screen_width, at.screen_height),
    )
    for tier in range(<int>TIERS):
        if stored.tier[tier] == visit.tier[tier]:
            continue
        parts |= 1 << tier
        stored.tier[tier] = visit.tier[tier]
        for i in range(tier_size[tier]):
            signal = tier_members[tier][i]
            stored.mark[signal] = visit.mark[signal] or stored.mark[signal]
    if parts & 1 << SOFTWARE and visit.mark[at.fonts]:
        stored.font_sketch = visit.font_sketch
    return parts


cdef void watch_for_twins(Profile* profile, const Lineage* lineage, int64_t now_ms) noexcept:
    """A, B, A is one person with a private window. A, B, A, B is two devices that look alike."""
    if lineage.last_visit == profile.visits:
        return
    if profile.returner != <uint32_t>lineage.id and lineage.last_visit < profile.last_return:
        profile.crowd_until_ms = now_ms + <int64_t>CROWD_DAYS * DAY_MS
    profile.returner = <uint32_t>lineage.id
    profile.last_return = profile.visits + 1


cdef void update_lineage(Profile* profile, const Visit* visit, uint64_t lineage_id) noexcept:
    cdef int i, slot = 0
    for i in range(PROFILE_LINEAGES):
        if profile.lineages[i].id == lineage_id:
            slot = i
            profile.lineages[i].has_returned = True
            watch_for_twins(profile, &profile.lineages[i], visit.now_ms)
            break
        if profile.lineages[slot].id and (
            not profile.lineages[i].id or profile.lineages[i].last_visit < profile.lineages[slot].last_visit
        ):
            slot = i
    else:
        memset(&profile.lineages[slot], 0, sizeof(Lineage))
        profile.lineages[slot].id = lineage_id
        if visit.now_ms - profile.last_seen_ms >= SITTING_MS:  # several in one sitting are one person's doing
            profile.storages = <uint16_t>min(profile.storages + 1, 65535)

    profile.visits += 1
    profile.lineages[slot].last_visit = profile.visits


cdef int levels_after(const Profile* profile, const Visit* visit) noexcept:
    """Down to the first of the nested buckets that has pinned the visitor, or can."""
    cdef int level, index
    for level in range(1, NESTED):
        index = NESTING[level - 1]
        if has_entry_in(profile, index, visit.hashes.bucket[index]):
            if level == profile.levels:
                return level
        elif visit.pinnable >> index & 1:
            return level
    return NESTED


cdef void update_buckets(Profile* profile, const Visit* visit, Update* update) noexcept:
    cdef const uint64_t* buckets = &visit.hashes.bucket[0]
    cdef bint has_changed = memcmp(profile.history.bucket, buckets, sizeof(profile.history.bucket)) != 0
    if not has_changed and not update.renew:
        return
    cdef int index, levels = levels_after(profile, visit)
    cdef bint is_wanted, stays
    for index in range(<int>NETWORK_INDEX):
        is_wanted = level_of(index) < levels
        stays = is_wanted and has_entry_in(profile, index, buckets[index])
        if not stays and level_of(index) < profile.levels:
            update.left[index] = profile.history.bucket[index]
        update.entered |= (is_wanted and not stays) << index
        # A pinned entry names the finer buckets, so it changes with them.
        update.written |= (is_wanted and (not stays or update.renew or level_of(index) == levels - 1)) << index
        profile.history.bucket[index] = buckets[index]
    profile.levels = levels


cdef int update_network(Profile* profile, const Visit* visit, Update* update) noexcept:
    """Keeps the networks newest first. A full list drops the least used, so that home outlasts a week of cafés."""
    cdef Network* networks = profile.networks
    cdef uint64_t bucket = visit.hashes.bucket[<int>NETWORK_INDEX]
    cdef int i, dropped = PROFILE_NETWORKS - 1
    update.entered |= (not is_listed_in(profile, bucket)) << <int>NETWORK_INDEX
    update.written |= update.entered | update.renew << <int>NETWORK_INDEX
    for i in reversed(range(PROFILE_NETWORKS)):
        if networks[i].subscriber == visit.hashes.subscriber and networks[i].bucket == bucket:
            networks[i].visits = min(networks[i].visits + 1, ADDRESS_VISITS_COUNTED)
            return 0
        if i and networks[i].visits < networks[dropped].visits:
            dropped = i
    cdef uint64_t left = networks[dropped].bucket
    memmove(networks + 1, networks, dropped * sizeof(Network))
    networks[0] = Network(bucket, visit.hashes.subscriber, 1, 1)
    for i in range(PROFILE_NETWORKS):
        networks[i].recorded_visits = networks[i].visits
    if not is_listed_in(profile, left):
        update.left[<int>NETWORK_INDEX] = left
    update.has_moved = True
    return LISTING


cdef Update update_profile(
    Site site, Profile* profile, const Visit* visit, const Identity* identity, bint by_token
) noexcept:
    """Updates `profile`, which is zeroed for a visitor that Redis lacks."""
    cdef History history = profile.history
    cdef Update update
    memset(&update, 0, sizeof(Update))
    update.parts, update.is_new = COUNTERS, not profile.is_stored
    update.renew = update.is_new or visit.now_ms - profile.renewed_ms >= site.idle_ms // RENEWALS_PER_IDLE_TIME
    if update.is_new:
        profile.visitor = identity.visitor
        profile.first_seen_ms = identity.first_seen_ms
    if update.renew:
        profile.renewed_ms = visit.now_ms
    if not by_token or update.is_new:
        profile.confidence = identity.confidence
    update.parts |= update_traits(profile, &visit.hashes.traits)
    update_lineage(profile, visit, identity.lineage)
    profile.last_seen_ms = max(profile.last_seen_ms, visit.now_ms)
    update.parts |= update_network(profile, visit, &update)
    update_buckets(profile, visit, &update)
    if memcmp(&history, &profile.history, sizeof(History)):
        update.parts |= LISTING
    return update
