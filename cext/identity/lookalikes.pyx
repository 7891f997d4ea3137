"""Whom a visit resembled, although it got a new ID: twins, or else the best candidate."""

from libc.math cimport exp
from libc.stdint cimport int64_t

from ..base.limits cimport MAX_CANDIDATES, MAX_LOOKALIKE_RELATIONS, RELATION_FINDING_DAYS, TWIN_RUN_IDS
from ..base.system cimport DAY_MS
from ..signals.fields cimport HARDWARE, SOFTWARE
from ..signals.hashing cimport Hashes
from .profile cimport Profile, has_used
from .relations cimport CANDIDATE, IN_RUN, ORIGIN, TWIN, has_relations, relations_for
from .search cimport Candidate

cdef double LEAST_CANDIDATE_PROBABILITY = 0.3


cdef bint is_copy_at_same_address(const Hashes* visit, const Profile* profile) noexcept:
    return (
        visit.traits.tier[<int>HARDWARE] == profile.traits.tier[<int>HARDWARE]
        and visit.traits.tier[<int>SOFTWARE] == profile.traits.tier[<int>SOFTWARE]
        and has_used(profile, visit.subscriber)
    )


cdef bint is_lookalike(Search search, const Candidate* candidate) noexcept:
    """Each further ID makes the device look more common and lowers its odds, so those alone would be a way out."""
    return (
        1 / (1 + exp(-candidate.log_odds)) >= search.site.threshold
        or search.crowded and candidate == search.best
        or is_copy_at_same_address(search.observation.hashes, &candidate.profile)
    )


cdef int add_origins(Relations relations, const Candidate* candidate, list profile) except -1:
    """The visitors with whom a candidate's line of twins began. Returns how many of them are others than itself."""
    cdef Relations theirs = relations_for(relations.site, relations.now_ms)
    cdef int i, inherited = 0
    theirs.load(profile)
    for i in range(theirs.size):
        if theirs.entries[i].marks & ORIGIN:
            inherited += 1
            if relations.size < MAX_LOOKALIKE_RELATIONS:
                relations.add(&theirs.entries[i].visitor, TWIN, ORIGIN)
    if not inherited and candidate.profile.crowd_until_ms > relations.now_ms:
        relations.add(&candidate.profile.visitor, TWIN, ORIGIN)
    return inherited


cdef int relate_lookalikes(Relations relations, Search search) except -1:
    cdef const Candidate* twins[MAX_CANDIDATES]
    cdef const Candidate* candidate
    cdef int i, first = relations.size, count = 0, run = 1
    for i in range(min(search.size, MAX_CANDIDATES)):
        candidate = &search.candidates[i]
        profile = <list>search.profiles[candidate.position]
        if not is_lookalike(search, candidate):
            continue
        twins[count] = candidate
        count += 1
        if (candidate.profile.crowd_until_ms or has_relations(profile)) and add_origins(relations, candidate, profile):
            run += relations.now_ms - candidate.profile.first_seen_ms < <int64_t>RELATION_FINDING_DAYS * DAY_MS
    if relations.size == first and not search.crowded:
        if search.probability >= LEAST_CANDIDATE_PROBABILITY:
            relations.add(&search.best.profile.visitor, CANDIDATE, 0)
        return 0
    for i in range(count):
        if relations.size < MAX_LOOKALIKE_RELATIONS:
            relations.add(&twins[i].profile.visitor, TWIN, 0)
    for i in range(first, relations.size if run >= TWIN_RUN_IDS else first):
        relations.entries[i].marks |= IN_RUN
    return 0
