"""The search for a visitor who has no token: buckets to candidates, candidates to the best and its probability."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport exp, log1p, rint
from libc.stdint cimport int16_t
from libc.string cimport memset

from ..base.buffer cimport Span, put_int
from ..base.visitor cimport NEW_MATCH, VISITOR_BYTES
from ..events.result cimport keep_text, text_since
from ..signals.hashing cimport INDEXES
from .buckets cimport Census, decode_bucket, decode_census, rank
from .copies cimport COPY, TWIN, Likeness, began_in_known_place, is_alike, likeness_of
from .profile cimport PRESENT, TOO_NEW, State, decode_profile, is_listed_in
from .score cimport RIVALS, Competition, note, place_of

from ..base.errors import unavailable

cdef enum:
    MIN_AGREEING_SIGNALS = 4  # with fewer, nothing but the address would speak for the match

# A marked crowd blocks the match unless the best candidate is unlike it, and leads it by this much in log-odds.
cdef double CROWD_MARGIN = 3
cdef double MAX_PROBABILITY = 0.999


cdef inline int16_t hundredths(float weight, float amount) noexcept:
    return <int16_t>min(max(rint(100 * weight * amount), -3e4), 3e4)


@cython.final
cdef class Search:
    def __dealloc__(self):
        PyMem_Free(self.candidates)

    cdef int add_bucket(self, int index, object reply) except -1:
        self.observation.counts[index] = decode_bucket(index, reply, &self.shortlist)
        return 0

    cdef int add_census(self, object reply) except -1:
        """`reply` is None once the site is grown: its census is then no longer taken."""
        cdef Census* census = &self.site.census
        if reply is not None:
            census[0] = decode_census(reply)
            self.site.is_grown = census.population >= self.site.model.grown_population
        self.observation.population = census.population
        self.observation.site_age_ms = self.observation.now_ms - census.since_ms if census.since_ms else 0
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
        if state != PRESENT or self.observation.now_ms - candidate.profile.last_seen_ms > self.site.idle_ms:
            return 0
        if self.site.erased.holds(self.site.id, &candidate.profile.visitor):
            return 0
        candidate.position = position
        self.site.model.compare(&self.observation, &candidate.profile, &candidate.evidence)
        candidate.own_terms = candidate.evidence.size
        self.size += candidate.evidence.agreed >= MIN_AGREEING_SIGNALS
        return 0

    cdef void _weigh(self, Candidate* candidate) noexcept:
        cdef const Candidate* other
        cdef Competition competition
        cdef Likeness likeness
        cdef int i, index
        memset(&competition, 0, sizeof(Competition))
        competition.counts = self.observation.counts
        candidate.copies = 0
        for i in range(self.size):
            other = &self.candidates[i]
            if other == candidate:
                continue
            likeness = likeness_of(&candidate.profile, &other.profile)
            if likeness != COPY:
                competition.twins += likeness == TWIN
                competition.others[<int>place_of(&other.evidence)] += 1
                continue
            competition.copies += 1
            competition.copies_made_here += began_in_known_place(&candidate.profile, &other.profile)
            candidate.copies |= 1 << i
            for index in range(<int>INDEXES):
                competition.counts[index] -= is_listed_in(&other.profile, self.observation.hashes.bucket[index])
        candidate.evidence.size = candidate.own_terms
        self.site.model.compare_competition(&self.observation, &candidate.profile, &competition, &candidate.evidence)
        candidate.log_odds = self.site.model.total(&candidate.evidence)

    cdef void judge(self) noexcept:
        """May be called again, after a change to the candidates."""
        cdef Candidate* candidate
        cdef double rivals = 0
        cdef int i
        self.best, self.probability, self.is_near_twins, self.crowded = NULL, 0, False, False
        for i in range(self.size):
            self._weigh(&self.candidates[i])
            if self.best == NULL or self.candidates[i].log_odds > self.best.log_odds:
                self.best = &self.candidates[i]
        if self.best == NULL:
            return
        for i in range(self.size):
            candidate = &self.candidates[i]
            if candidate != self.best and not self.best.copies >> i & 1:
                rivals += exp(min(candidate.log_odds, 30))
            if candidate.profile.crowd_until_ms > self.observation.now_ms:
                self.is_near_twins |= candidate.log_odds > self.best.log_odds - CROWD_MARGIN
                self.is_near_twins |= is_alike(&candidate.profile, &self.best.profile)
        note(&self.best.evidence, RIVALS, log1p(rivals))
        cdef double log_odds = self.site.model.total(&self.best.evidence)
        self.probability = min(1 / (1 + exp(-log_odds)), MAX_PROBABILITY)
        self.crowded = self.is_near_twins and self.probability >= self.site.threshold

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
