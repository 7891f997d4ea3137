"""A recorded visit through stages 2 to 5, on its own clock. The token travels unsealed, as the browser is ours."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .address cimport parse_address
from .buffer cimport Buffer, Span, span_of
from .digest cimport mix
from .hashing cimport NETWORK_INDEX, hash_hardware, hash_rest
from .normalize cimport normalizer_for
from .profile cimport Stamp
from .resolve cimport Resolution
from .score cimport RIVALS
from .search cimport Candidate
from .serialize cimport put_result
from .site cimport Site
from .token cimport VISITOR_BYTES, Token

from .errors import malformed


@cython.final
cdef class RecordedVisit(Resolution):
    cdef readonly object outcome
    cdef uint32_t number
    cdef uint64_t random

    def __init__(self, Site site not None, uint32_t number, bytes signals not None, bytes ip not None, int64_t time_ms):
        """`number` is the visit's place in the recording, and `signals` is JSON. Raises Refusal."""
        if not parse_address(span_of(ip), &self.address):
            raise malformed("ip_invalid", "ip must be an IPv4 or IPv6 address")
        self.site = site
        self.normalizer = normalizer_for(site.seed)
        self.normalizer.ignores_context = True
        self.normalizer.read_record(span_of(signals))
        self.normalizer.finish()
        hash_hardware(&self.normalizer.signals, site.seed, &self.visit.hashes)
        hash_rest(&self.normalizer.signals, site.seed, &self.address, &self.visit.hashes)
        self.number = self.random = number
        self.visit.now_ms = time_ms
        self.visit.stamp = Stamp(number, number)

    def resolve(self, bytes token):
        """In time, `outcome` becomes an exception, or the JSON result and the new token if there is one."""
        self.has_token = token is not None and len(token) == sizeof(Token)
        if self.has_token:
            memcpy(&self.token, <const char*>token, sizeof(Token))
        self.begin()
        self.complete()

    cdef int draw(self, void* target, Py_ssize_t size) except -1:
        """Repeatable, so that one recording always gives the same IDs."""
        cdef Py_ssize_t i
        for i in range(size):
            self.random = mix(self.random, self.number)
            (<uint8_t*>target)[i] = <uint8_t>self.random
        return 0

    cdef int on_verdict(self) except -1:
        cdef Buffer out = Buffer()
        put_result(out, self, self.number, Span(NULL, 0))
        self.renew_token()
        token = (<const char*>&self.token)[:sizeof(Token)] if self.verdict.needs_token else None
        self.outcome = out.drain(), token
        return 0

    cdef int on_failure(self, object error) except -1:
        self.outcome = error
        return 0

    def evidence(self):
        """What fitting needs, if there was a search: the device class, the buckets' counts, and the candidates."""
        cdef const Candidate* candidate
        cdef int i, j
        if self.search is None:
            return None
        candidates = []
        for i in range(self.search.size):
            candidate = &self.search.candidates[i]
            terms = {candidate.evidence.term[j]: candidate.evidence.amount[j] for j in range(candidate.evidence.size)}
            terms.pop(RIVALS, None)
            visitor_id = candidate.profile.visitor.text[:VISITOR_BYTES].decode()
            candidates.append((visitor_id, candidate.evidence.context, terms))
        counts = [self.search.sighting.counts[i] for i in range(<int>NETWORK_INDEX)]
        return self.search.sighting.device_class, counts, candidates
