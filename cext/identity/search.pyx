"""The search for a visitor who has no token: buckets to candidates, candidates to the best and its probability.

    begin_search        the hardware bucket is read, while the rest of the request may still be on the wire
    add_other_buckets   once everything is hashed; the waiter may add keys of its own, and then calls `read`
    resume              from now on, the shortlist's profiles are read as soon as the buckets have come
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport exp, log1p, rint
from libc.stdint cimport int16_t
from libc.string cimport memcmp, memset

from ..base.buffer cimport Span, put_int
from ..base.visitor cimport NEW_MATCH, VISITOR_BYTES
from ..events.result cimport keep_text, text_since
from ..redis.keys cimport BUCKET_KEY, hashed_key
from ..redis.replies cimport is_error
from ..redis.strings cimport read_strings, spread_strings
from ..signals.fields cimport is_handheld
from ..signals.hashing cimport HARDWARE_INDEX, INDEXES, MAX_ALIASES, Hashes
from .buckets cimport BUCKET, can_pin, sketch_of
from .census cimport census_key, decode_census
from .copies cimport COPY, TWIN, Likeness, are_colleagues, began_in_known_place, is_alike, likeness_of
from .profile cimport PRESENT, TOO_NEW, State, decode_profile, is_listed_in, read_profile
from .records cimport decode_records, unpack_id
from .score cimport OTHER_NETWORK, RIVALS, Competition, note, place_of
from .shortlist cimport Searched, fill, shorten

from ..base.errors import unavailable

cdef enum:
    MIN_AGREEING_SIGNALS = 4  # with fewer, nothing but the address would speak for the match

# A marked crowd blocks the match unless the best candidate is unlike it, and leads it by this much in log-odds.
cdef double CROWD_MARGIN = 3
cdef double MAX_PROBABILITY = 0.999


cdef inline int16_t hundredths(float weight, float amount) noexcept:
    return <int16_t>min(max(rint(100 * weight * amount), -3e4), 3e4)


cdef inline object answered(object reply):
    """An error must never pass for an unknown device."""
    if is_error(reply):
        raise unavailable("the profile store is unavailable")
    return reply


cdef Search begin_search(Site site, Visit* visit, Waiter waiter):
    cdef Search search = Search.__new__(Search)
    search.site, search.visit, search.waiter, search.strings = site, visit, waiter, []
    search.awaited = 1  # `resume`
    search.add_key(hashed_key(BUCKET_KEY, site.id, visit.hashes.bucket[<int>HARDWARE_INDEX]))
    return search


@cython.final
@cython.no_gc
cdef class Search(Waiter):
    def __dealloc__(self):
        PyMem_Free(self.candidates)

    cdef int add_other_buckets(self) except -1:
        """The keys are then a bucket per index, the aliases, and a young site's census."""
        cdef const Hashes* hashes = &self.visit.hashes
        cdef int i
        for i in range(HARDWARE_INDEX + 1, <int>INDEXES):
            self.add_key(hashed_key(BUCKET_KEY, self.site.id, hashes.bucket[i]))
        for i in range(hashes.alias_count):
            self.add_key(hashed_key(BUCKET_KEY, self.site.id, hashes.aliases[i].bucket))
        self.census = 0 if self.site.is_grown else self.add_key(census_key(self.site.id))
        return 0

    cdef int add_key(self, Key key) except -1:
        """Returns its position in `strings`."""
        if self.key_count == MAX_STRINGS:
            raise OverflowError("a search has too many keys")
        self.keys[self.key_count] = key
        self.key_count += 1
        return self.key_count - 1

    cdef int read(self) except -1:
        """The keys that have been added since the last time."""
        cdef unsigned positions = (1 << self.key_count) - (1 << len(self.strings))
        while len(self.strings) < self.key_count:
            self.strings.append(None)
        self.awaited += read_strings(self.site.store, self.keys, positions, self)
        return 0

    cdef int resume(self) except -1:
        self.awaited -= 1
        return self._advance()

    cdef int on_reply(self, int tag, object reply) except -1:
        if self.profiles is None:
            spread_strings(reply, tag, self.strings)
        else:
            self.profiles[tag] = reply
        return self.resume()

    cdef int _advance(self) except -1:
        cdef object failure = None
        cdef int position
        if self.awaited or self.waiter is None:
            return 0
        try:
            if self.profiles is None:
                self._fill_shortlist()
                self._read_profiles()
            if self.awaited:
                return 0
            for position in range(self.shortlist.size):
                self._add_profile(position)
            self.judge()
        except Exception as error:
            failure = error
        waiter, self.waiter = self.waiter, None
        return waiter.on_reply(SEARCH_ENDED, failure)

    cdef int _fill_shortlist(self) except -1:
        cdef Visit* visit = self.visit
        cdef Site site = self.site
        cdef Searched[<int>INDEXES + MAX_ALIASES] buckets
        cdef int i, count = <int>INDEXES + visit.hashes.alias_count
        for i in range(count):
            buckets[i].records = decode_records(answered(self.strings[i]), &BUCKET, visit.now_ms)
            if i < INDEXES:
                buckets[i].index, buckets[i].hashed = i, visit.hashes.bucket[i]
                visit.buckets[i] = buckets[i].records.found
                visit.pinnable |= can_pin(&buckets[i].records) << i
            else:
                buckets[i].index = visit.hashes.aliases[i - <int>INDEXES].index
                buckets[i].hashed = visit.hashes.aliases[i - <int>INDEXES].bucket
        fill(&self.shortlist, buckets, count, self.observation.counts)
        shorten(&self.shortlist, sketch_of(&visit.hashes.traits))
        if self.census:
            site.census = decode_census(answered(self.strings[self.census]))
            site.is_grown = site.census.population >= site.model.grown_population
            visit.has_census = site.census.population > 0
        self.observation.hashes, self.observation.now_ms = &visit.hashes, visit.now_ms
        self.observation.population = site.census.population
        self.observation.site_age_ms = visit.now_ms - site.census.since_ms if site.census.since_ms else 0
        return 0

    cdef int _read_profiles(self) except -1:
        cdef VisitorId visitor
        cdef int i
        self.candidates = <Candidate*>PyMem_Malloc(self.shortlist.size * sizeof(Candidate))
        if self.candidates == NULL:
            raise MemoryError
        self.profiles = [self.known_profile] * self.shortlist.size
        for i in range(self.shortlist.size):
            visitor = unpack_id(&self.shortlist.entries[i].visitor)
            if self.known_profile is None or memcmp(&visitor, &self.known_visitor, VISITOR_BYTES):
                read_profile(self.site.store, self.site.id, &visitor, self, i)
                self.awaited += 1
        return 0

    cdef int _add_profile(self, int position) except -1:
        cdef Candidate* candidate = &self.candidates[self.size]
        cdef VisitorId visitor = unpack_id(&self.shortlist.entries[position].visitor)
        cdef State state = decode_profile(answered(self.profiles[position]), &visitor, &candidate.profile)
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
        competition.others[<int>OTHER_NETWORK] = self.shortlist.unlike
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
        cdef const Hashes* hashes = self.observation.hashes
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
            if candidate != self.best and not is_handheld(hashes.device_class):
                self.is_near_twins |= are_colleagues(&candidate.profile, &self.best.profile, hashes.subscriber)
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
