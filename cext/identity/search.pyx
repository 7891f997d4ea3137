"""The search for a visitor who has no token: buckets to candidates, candidates to the best and its probability."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport exp, log1p, rint
from libc.stdint cimport int16_t

from ..base.buffer cimport Span, put_int
from ..base.visitor cimport NEW_MATCH, VISITOR_BYTES
from ..events.result cimport keep_text, text_since
from .buckets cimport Census, decode_bucket, decode_census, rank
from .profile cimport PRESENT, TOO_NEW, State, decode_profile
from .score cimport RIVALS, note

from ..base.errors import unavailable

cdef enum:
    MIN_AGREEING_SIGNALS = 4  # with fewer, nothing but the address would speak for the match

# A marked crowd blocks the match unless the best candidate leads it by this much in log-odds.
cdef double CROWD_MARGIN = 3
cdef double MAX_PROBABILITY = 0.999


cdef inline int16_t hundredths(float weight, float amount) noexcept:
    return <int16_t>min(max(rint(100 * weight * amount), -3e4), 3e4)


@cython.final
cdef class Search:
    def __dealloc__(self):
        PyMem_Free(self.candidates)

    cdef int add_bucket(self, int index, object reply) except -1:
        self.sighting.counts[index] = decode_bucket(index, reply, &self.shortlist)
        return 0

    cdef int add_census(self, object reply) except -1:
        """`reply` is None once the site is grown: its census is then no longer taken."""
        cdef Census* census = &self.site.census
        if reply is not None:
            census[0] = decode_census(reply)
            self.site.is_grown = census.population >= self.site.model.grown_population
        self.sighting.population = census.population
        self.sighting.site_age_ms = self.sighting.now_ms - census.since_ms if census.since_ms else 0
        return 0

    cdef int shorten(self) except -1:
        """Call once, after the buckets. Then add the profile of each visitor that is left on the shortlist."""
        rank(&self.shortlist)
        self.candidates = <Candidate*>PyMem_Malloc(self.shortlist.size * sizeof(Candidate))
        if self.candidates == NULL:
            raise MemoryError
        return 0

    cdef int add_profile(self, int position, object reply) except -1:
        cdef Candidate* candidate = &self.candidates[self.size]
        cdef State state = decode_profile(reply, &candidate.profile)
        if state == TOO_NEW:
            raise unavailable("a newer release of tracio wrote this site's profiles; upgrade this host")
        if state != PRESENT or self.sighting.now_ms - candidate.profile.last_seen_ms > self.site.idle_ms:
            return 0
        if self.site.erased.holds(self.site.id, &candidate.profile.visitor):
            return 0
        candidate.position = position
        self.site.model.compare(&self.sighting, &candidate.profile, &candidate.evidence)
        candidate.log_odds = self.site.model.total(&candidate.evidence)
        self.size += candidate.evidence.agreed >= MIN_AGREEING_SIGNALS
        return 0

    cdef void judge(self) noexcept:
        cdef Candidate* candidate
        cdef double rivals = 0
        cdef int i
        for i in range(self.size):
            if self.best == NULL or self.candidates[i].log_odds > self.best.log_odds:
                self.best = &self.candidates[i]
        if self.best == NULL:
            return
        for i in range(self.size):
            candidate = &self.candidates[i]
            if candidate != self.best:
                rivals += exp(min(candidate.log_odds, 30))
            if candidate.profile.crowd_until_ms > self.sighting.now_ms:
                self.crowded |= candidate.log_odds > self.best.log_odds - CROWD_MARGIN
        note(&self.best.evidence, RIVALS, log1p(rivals))
        cdef double log_odds = self.site.model.total(&self.best.evidence)
        self.probability = min(1 / (1 + exp(-log_odds)), MAX_PROBABILITY)
        self.crowded &= self.probability >= self.site.threshold

    cdef bint is_match(self) noexcept:
        return self.best != NULL and self.probability >= self.site.threshold and not self.crowded

    cdef int report(self, Result result) except -1:
        """The reasons are the best candidate's terms: each one's number, and its part of the log-odds in hundredths."""
        if self.best == NULL:
            return 0
        cdef const Evidence* evidence = &self.best.evidence
        cdef const float* weights = self.site.model.weights[evidence.context]
        cdef Py_ssize_t start = result.texts.size
        cdef int i
        for i in range(evidence.size):
            put_int(result.texts, evidence.term[i], 2)
            put_int(result.texts, hundredths(weights[evidence.term[i]], evidence.amount[i]), 2)
        result.reasons = text_since(result, start)
        if result.match == NEW_MATCH:
            result.crowd = self.crowded
            result.candidate_id = keep_text(result, Span(&self.best.profile.visitor.text[0], VISITOR_BYTES))
            result.candidate_confidence = self.probability
        return 0
