"""What one worker's audits found, by site, in memory that its host shares. One writer, so no locks."""

cimport cython
from libc.string cimport memset

from ..base.limits cimport MAX_AUDITED_SITES, SITTING_MS
from ..base.system cimport DAY_MS

from .score import CLASSES

cdef int64_t[ABSENCE_BINS - 1] ABSENCE_ENDS_MS = [SITTING_MS, DAY_MS, 7 * DAY_MS]
cdef double[OTHER_THRESHOLDS] LADDER = [0.5, 0.6, 0.7, 0.8, 0.9, 0.95]

ABSENCES = ("under_an_hour", "under_a_day", "under_a_week", "longer")
OUTCOME_NAMES = ("found", "mistook", "linked", "linked_stranger")
THRESHOLDS = tuple(LADDER)
CELLS = MAX_AUDITED_SITES * sizeof(Sheet) // sizeof(int64_t)


cdef void count(Sheet* sheet, const Findings* findings) noexcept:
    cdef int row, outcome, absence = 0
    cdef double threshold
    while absence < ABSENCE_BINS - 1 and findings.absence_ms >= ABSENCE_ENDS_MS[absence]:
        absence += 1
    cdef Tally* tally = &sheet.tallies[findings.device_class][absence]
    tally.visits += 1
    tally.others += findings.has_other
    tally.strangers += findings.is_stranger
    for row in range(OTHER_THRESHOLDS + 1):
        threshold = LADDER[row - 1] if row else sheet.threshold
        for outcome in range(<int>OUTCOMES):
            tally.outcomes[row][outcome] += findings.probability[outcome] >= threshold


@cython.final
cdef class Tallies:
    def __init__(self, int64_t[::1] memory):
        if memory.shape[0] < CELLS:
            raise ValueError(f"tallies need {CELLS} cells")
        self.memory = memory
        self.sheets = <Sheet*>&memory[0]

    cdef Sheet* sheet_of(self, uint32_t site, double threshold) noexcept:
        """NULL if other sites have taken every sheet. A new threshold starts the count again."""
        cdef Sheet* sheet
        for sheet in self.sheets[:MAX_AUDITED_SITES]:
            if sheet.site and sheet.site != <int64_t>site + 1:
                continue
            if sheet.threshold != threshold:
                sheet.site, sheet.threshold, sheet.begun = <int64_t>site + 1, threshold, 0
                memset(sheet.tallies, 0, sizeof(sheet.tallies))
            return sheet
        return NULL

    def begun(self, uint32_t site):
        cdef int i
        return sum([self.sheets[i].begun for i in range(MAX_AUDITED_SITES) if self.sheets[i].site == <int64_t>site + 1])

    def counts(self, uint32_t site):
        """By class, absence, threshold and what was counted. A threshold of None is the site's own."""
        cdef Sheet* sheet
        cdef const Tally* tally
        counts = {}
        for sheet in self.sheets[:MAX_AUDITED_SITES]:
            if sheet.site != <int64_t>site + 1:
                continue
            for i, device_class in enumerate(CLASSES):
                for j, absence in enumerate(ABSENCES):
                    tally = &sheet.tallies[i][j]
                    for row, threshold in enumerate((None, *THRESHOLDS) if tally.visits else ()):
                        counts[device_class, absence, threshold, "visits"] = tally.visits
                        counts[device_class, absence, threshold, "others"] = tally.others
                        counts[device_class, absence, threshold, "strangers"] = tally.strangers
                        for k, outcome in enumerate(OUTCOME_NAMES):
                            counts[device_class, absence, threshold, outcome] = tally.outcomes[row][k]
        return counts
