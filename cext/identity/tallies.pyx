"""What one worker's audits found, by site, in memory that its host shares. One writer, so no locks."""

cimport cython
from libc.string cimport memset

from ..base.limits cimport MAX_AUDITED_SITES, SITTING_MS
from ..base.system cimport DAY_MS

from .score import CLASSES

cdef int64_t[ABSENCE_BINS - 1] ABSENCE_ENDS_MS = [SITTING_MS, DAY_MS, 7 * DAY_MS]
cdef double[OTHER_THRESHOLDS] FIXED_THRESHOLDS = [0.5, 0.6, 0.7, 0.8, 0.9, 0.95]

ABSENCES = ("under_an_hour", "under_a_day", "under_a_week", "longer")
OUTCOME_NAMES = ("found", "mistook", "linked", "linked_stranger")
THRESHOLDS = tuple(FIXED_THRESHOLDS)
CELLS = MAX_AUDITED_SITES * sizeof(SiteTallies) // sizeof(int64_t)


cdef void count(SiteTallies* counted, const AuditResult* found) noexcept:
    cdef int row, outcome, absence = 0
    cdef double threshold
    while absence < ABSENCE_BINS - 1 and found.absence_ms >= ABSENCE_ENDS_MS[absence]:
        absence += 1
    cdef Tally* tally = &counted.tallies[found.device_class][absence]
    tally.visits += 1
    tally.others += found.has_other
    tally.strangers += found.is_stranger
    for row in range(OTHER_THRESHOLDS + 1):
        threshold = FIXED_THRESHOLDS[row - 1] if row else counted.threshold
        for outcome in range(<int>OUTCOMES):
            tally.outcomes[row][outcome] += found.probability[outcome] >= threshold


@cython.final
cdef class Tallies:
    def __init__(self, int64_t[::1] memory):
        if memory.shape[0] < CELLS:
            raise ValueError(f"tallies need {CELLS} cells")
        self.memory = memory
        self.sites = <SiteTallies*>&memory[0]

    cdef SiteTallies* of_site(self, uint32_t site, double threshold) noexcept:
        """NULL if other sites have taken every place. A new threshold starts the count again."""
        cdef SiteTallies* counted
        for counted in self.sites[:MAX_AUDITED_SITES]:
            if counted.site and counted.site != <int64_t>site + 1:
                continue
            if counted.threshold != threshold:
                counted.site, counted.threshold, counted.begun = <int64_t>site + 1, threshold, 0
                memset(counted.tallies, 0, sizeof(counted.tallies))
            return counted
        return NULL

    def begun(self, uint32_t site):
        cdef int i
        return sum([self.sites[i].begun for i in range(MAX_AUDITED_SITES) if self.sites[i].site == <int64_t>site + 1])

    def threshold(self, uint32_t site):
        """At which the site's audits were counted; None if it has had none."""
        cdef SiteTallies* counted
        for counted in self.sites[:MAX_AUDITED_SITES]:
            if counted.site == <int64_t>site + 1:
                return counted.threshold

    def add(self, uint32_t site, double threshold, int64_t begun, dict counts not None):
        """What `begun` and `counts` once gave. Only while the worker is not running."""
        cdef SiteTallies* counted = self.of_site(site, threshold)
        cdef Tally* tally
        if counted == NULL:
            return
        counted.begun += begun
        for i, device_class in enumerate(CLASSES):
            for j, absence in enumerate(ABSENCES):
                tally = &counted.tallies[i][j]
                tally.visits += counts.get((device_class, absence, None, "visits"), 0)
                tally.others += counts.get((device_class, absence, None, "others"), 0)
                tally.strangers += counts.get((device_class, absence, None, "strangers"), 0)
                for row, counted_at in enumerate((None, *THRESHOLDS)):
                    for k, outcome in enumerate(OUTCOME_NAMES):
                        tally.outcomes[row][k] += counts.get((device_class, absence, counted_at, outcome), 0)

    def counts(self, uint32_t site):
        """By class, absence, threshold and what was counted. A threshold of None is the site's own."""
        cdef SiteTallies* counted
        cdef const Tally* tally
        counts = {}
        for counted in self.sites[:MAX_AUDITED_SITES]:
            if counted.site != <int64_t>site + 1:
                continue
            for i, device_class in enumerate(CLASSES):
                for j, absence in enumerate(ABSENCES):
                    tally = &counted.tallies[i][j]
                    for row, threshold in enumerate((None, *THRESHOLDS) if tally.visits else ()):
                        counts[device_class, absence, threshold, "visits"] = tally.visits
                        counts[device_class, absence, threshold, "others"] = tally.others
                        counts[device_class, absence, threshold, "strangers"] = tally.strangers
                        for k, outcome in enumerate(OUTCOME_NAMES):
                            counts[device_class, absence, threshold, outcome] = tally.outcomes[row][k]
        return counts
