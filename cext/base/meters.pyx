"""One worker's counters, stage times and latest visits, in memory that its host shares. One writer, so no locks."""

cimport cython

from .bits cimport lowest_bit
from .limits cimport MAX_FINDINGS

cdef extern from *:
    int leading_zeros "__builtin_clzll"(unsigned long long word)

STAGES = ("decrypt", "normalize", "hash", "resolve", "serialize")
BUDGETS_MS = dict(zip(STAGES, (2, 3, 2, 20, 1)))
COUNTERS = (
    "new", "token", "hardware", "software", "degraded", "replayed", "bad_request", "rate_limited", "unavailable",
    "internal_error", "redis_commands", "redis_errors", "redis_disconnects", "shed",
)
BOUNDS_S = (*[2**power / 1e6 for power in range(BINS - 1)], float("inf"))
cdef int FIRST_FINDING = COUNTER_COUNT + STAGE_COUNT * (BINS + 1)
cdef int FIRST_SAMPLE = FIRST_FINDING + MAX_FINDINGS
CELLS = FIRST_SAMPLE + SAMPLES * sizeof(Sample) // sizeof(int64_t)


@cython.final
cdef class Meters:
    def __init__(self, int64_t[::1] memory):
        if memory.shape[0] < CELLS:
            raise ValueError(f"meters need {CELLS} cells")
        self.memory = memory
        self.cells = &memory[0]
        self.findings = &memory[FIRST_FINDING]
        self.samples = <Sample*>&memory[FIRST_SAMPLE]

    cdef void observe(self, int stage, int64_t duration_ns) noexcept:
        cdef int64_t* histogram = self.cells + <int>COUNTER_COUNT + stage * (BINS + 1)
        cdef int64_t micros = duration_ns // 1000
        histogram[min(64 - leading_zeros(micros), BINS - 1) if micros > 0 else 0] += 1
        histogram[BINS] += duration_ns

    cdef void count_findings(self, uint64_t found) noexcept:
        while found:
            self.findings[lowest_bit(found)] += 1
            found &= found - 1

    cdef void sample(self, const Address* address, int64_t time_ms, uint64_t lineage) noexcept:
        cdef Sample* oldest = &self.samples[self.sampled % SAMPLES]
        oldest.address, oldest.time_ms, oldest.lineage = address[0], time_ms, lineage
        self.sampled += 1

    def latest_visits(self, int64_t since_ms):
        """The address, as 16 bytes, and the lineage of each."""
        cdef Sample* visit
        visits = []
        for visit in self.samples[:SAMPLES]:
            if visit.time_ms >= since_ms:
                visits.append((visit.address.octets[:16], visit.lineage))
        return visits

    def counters(self):
        return {name: self.cells[<int>cell] for cell, name in enumerate(COUNTERS)}

    def finding_count(self, unsigned position):
        return self.findings[position] if position < MAX_FINDINGS else 0

    def histogram(self, stage):
        """The count in each bin of BOUNDS_S, and the sum of all times in seconds."""
        cdef int64_t* histogram = self.cells + <int>COUNTER_COUNT + <int>STAGES.index(stage) * (BINS + 1)
        return [histogram[i] for i in range(BINS)], histogram[BINS] / 1e9
