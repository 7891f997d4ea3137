"""What a visit teaches a profile, and the index updates that follow from it."""

from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memcmp, memmove, memset

from ..base.limits cimport CROWD_DAYS, LINEAGE_REQUESTS, PROFILE_LINEAGES, PROFILE_NETWORKS, SITTING_MS
from ..base.system cimport DAY_MS
from ..signals.fields cimport HARDWARE, SOFTWARE, TIERS, at, tier_members, tier_size
from ..signals.hashing cimport NETWORK_INDEX, Traits
from .buckets cimport CENSUS_BUCKET, add_to_census, count_in, expire_bucket, list_in, trim, unlist_from
from .profile cimport ACTIVITY, EARLIER, FIRST_LINEAGE, HISTORY, IDENTITY, NETWORKS, History, Lineage, Network
from .score cimport screen_of

cdef enum:
    RENEWALS_PER_IDLE_TIME = 8  # expiry is pushed back this often, not on every visit
    ADDRESS_VISITS_COUNTED = 4  # a higher count would add a write to the visit and nothing to the score


cdef int64_t lifetime_s(Site site) noexcept:
    return (site.idle_ms + site.idle_ms // RENEWALS_PER_IDLE_TIME) // 1000


cdef bint is_replay(const Profile* profile, uint64_t lineage, Stamp stamp) noexcept:
    """A repeat of one of the lineage's latest requests, or older than all of them once some have been forgotten."""
    cdef const Lineage* known
    cdef int slot, i, later = 0
    for slot in range(PROFILE_LINEAGES):
        known = &profile.lineages[slot]
        if known.id != lineage:
            continue
        for i in range(known.count):
            if known.requests[i].random == stamp.random and known.requests[i].client_ms == stamp.client_ms:
                return True
            later += known.requests[i].client_ms > stamp.client_ms
    return later == LINEAGE_REQUESTS


cdef void push(uint32_t* earlier, uint32_t before, uint32_t now) noexcept:
    if before and now and before != now and earlier[0] != before:
        memmove(earlier + 1, earlier, (EARLIER - 1) * sizeof(uint32_t))
        earlier[0] = before


cdef int learn_traits(Profile* profile, const Traits* visit) noexcept:
    """An unknown signal leaves the stored one alone."""
    cdef Traits* stored = &profile.traits
    cdef int tier, i, signal, fields = 0
    if visit.browser_version != stored.browser_version:
        stored.browser_version = visit.browser_version
        fields = 1 << HARDWARE
    if memcmp(stored.tier, visit.tier, sizeof(stored.tier)) == 0:
        return fields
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
        fields |= 1 << tier
        stored.tier[tier] = visit.tier[tier]
        for i in range(tier_size[tier]):
            signal = tier_members[tier][i]
            stored.mark[signal] = visit.mark[signal] or stored.mark[signal]
    if fields & 1 << SOFTWARE and visit.mark[at.fonts]:
        stored.font_sketch = visit.font_sketch
    return fields


cdef void watch_for_twins(Profile* profile, const Lineage* lineage, int64_t now_ms) noexcept:
    """A, B, A is one person with a private window. A, B, A, B is two devices that look alike."""
    if lineage.last_visit == profile.visits:
        return
    if profile.returner != <uint32_t>lineage.id and lineage.last_visit < profile.last_return:
        profile.crowd_until_ms = now_ms + <int64_t>CROWD_DAYS * DAY_MS
    profile.returner = <uint32_t>lineage.id
    profile.last_return = profile.visits + 1


cdef int learn_lineage(Profile* profile, const Visit* visit, uint64_t lineage_id) noexcept:
    cdef int i, slot = 0, oldest = 0
    for i in range(PROFILE_LINEAGES):
        if profile.lineages[i].id == lineage_id:
            slot = i
            watch_for_twins(profile, &profile.lineages[i], visit.now_ms)
            break
        if profile.lineages[i].last_visit < profile.lineages[slot].last_visit:
            slot = i
    else:
        memset(&profile.lineages[slot], 0, sizeof(Lineage))
        profile.lineages[slot].id = lineage_id
        if visit.now_ms - profile.last_seen_ms >= SITTING_MS:  # several in one sitting are one person's doing
            profile.storages = <uint16_t>min(profile.storages + 1, 65535)

    cdef Lineage* lineage = &profile.lineages[slot]
    profile.visits += 1
    lineage.last_visit = profile.visits
    if lineage.count < LINEAGE_REQUESTS:
        oldest = lineage.count
        lineage.count += 1
    else:
        for i in range(LINEAGE_REQUESTS):
            if lineage.requests[i].client_ms < lineage.requests[oldest].client_ms:
                oldest = i
    lineage.requests[oldest] = visit.stamp
    return FIRST_LINEAGE << slot


cdef int enlist(Site site, const Profile* profile, const Visit* visit, int index, bint is_new) except -1:
    cdef uint64_t bucket = visit.hashes.bucket[index]
    if is_new:
        count_in(site.store, site.id, bucket, 1)
    list_in(site.store, site.id, bucket, &profile.visitor, visit.now_ms)
    if not visit.roomy >> index & 1:
        trim(site.store, site.id, bucket)
    return expire_bucket(site.store, site.id, bucket, lifetime_s(site))


cdef int learn_buckets(Site site, Profile* profile, const Visit* visit, bint renew) except -1:
    cdef uint64_t before, now
    cdef int index
    for index in range(<int>NETWORK_INDEX):
        before, now = profile.history.bucket[index], visit.hashes.bucket[index]
        if before and before != now:
            unlist_from(site.store, site.id, before, &profile.visitor)
        if renew or before != now:
            enlist(site, profile, visit, index, before != now)
        profile.history.bucket[index] = now
    return 0


cdef bint is_on(const Profile* profile, uint64_t bucket) noexcept:
    cdef int i
    for i in range(PROFILE_NETWORKS):
        if profile.networks[i].bucket == bucket:
            return True
    return False


cdef int learn_network(Site site, Profile* profile, const Visit* visit, bint renew) except -1:
    """Keeps the networks newest first. A full list drops the least used, so that home outlasts a week of cafés."""
    cdef Network* networks = profile.networks
    cdef uint64_t bucket = visit.hashes.bucket[<int>NETWORK_INDEX]
    cdef int i, dropped = PROFILE_NETWORKS - 1
    cdef bint is_new = not is_on(profile, bucket)
    if renew or is_new:
        enlist(site, profile, visit, NETWORK_INDEX, is_new)
    for i in reversed(range(PROFILE_NETWORKS)):
        if networks[i].subscriber == visit.hashes.subscriber and networks[i].bucket == bucket:
            if networks[i].visits == ADDRESS_VISITS_COUNTED:
                return 0
            networks[i].visits += 1
            return NETWORKS
        if i and networks[i].visits < networks[dropped].visits:
            dropped = i
    cdef uint64_t left = networks[dropped].bucket
    memmove(networks + 1, networks, dropped * sizeof(Network))
    networks[0] = Network(bucket, visit.hashes.subscriber, 1)
    if left and not is_on(profile, left):  # so the profile names every bucket that lists it, which erasure needs
        unlist_from(site.store, site.id, left, &profile.visitor)
    return NETWORKS


cdef Lesson learn(Site site, Profile* profile, const Visit* visit, const Identity* identity, bint by_token) except *:
    """Updates `profile`, which is zeroed for a visitor that Redis lacks, and sends the writes for its buckets."""
    cdef Lesson lesson = Lesson(ACTIVITY, visit.now_ms - profile.renewed_ms >= site.idle_ms // RENEWALS_PER_IDLE_TIME)
    cdef History history = profile.history
    if not profile.fields:
        profile.visitor = identity.visitor
        profile.first_seen_ms = identity.first_seen_ms
        lesson = Lesson(IDENTITY | ACTIVITY, True)
        if not site.is_grown:
            add_to_census(site.store, site.id, visit.now_ms)
        if not site.is_grown or profile.visitor.text[0] == c"0":  # one visitor in 62 keeps it alive; all would heat it
            expire_bucket(site.store, site.id, CENSUS_BUCKET, lifetime_s(site))
    if lesson.renew:
        profile.renewed_ms = visit.now_ms
    if not by_token or not profile.fields:
        profile.confidence = identity.confidence
    lesson.fields |= learn_traits(profile, &visit.hashes.traits)
    lesson.fields |= learn_lineage(profile, visit, identity.lineage)
    profile.last_seen_ms = max(profile.last_seen_ms, visit.now_ms)
    lesson.fields |= learn_network(site, profile, visit, lesson.renew)
    learn_buckets(site, profile, visit, lesson.renew)
    if memcmp(&history, &profile.history, sizeof(History)):
        lesson.fields |= HISTORY
    return lesson
