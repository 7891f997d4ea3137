"""A recorded visit through stages 2 to 5, on its own clock. The token travels unsealed, as the browser is ours."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..base.address cimport Address, parse_address
from ..base.buffer cimport Buffer, Span, span_of
from ..base.digest cimport mix
from ..base.visitor cimport VISITOR_BYTES
from ..crypto.token cimport Token
from ..events.result cimport Result, new_result
from ..identity.audit cimport Audit, start_audit
from ..identity.caller cimport Caller
from ..identity.profile cimport Stamp
from ..identity.resolution cimport Resolution, resolution_for
from ..identity.resolve cimport begin_resolving
from ..identity.score cimport RIVALS
from ..identity.search cimport Candidate, Search
from ..identity.site cimport Site
from ..identity.tallies cimport Tallies
from ..identity.update cimport Visit
from ..risk.signals cimport judge_signals
from ..signals.hashing cimport NETWORK_INDEX, hash_hardware, hash_rest
from ..signals.normalize cimport Normalizer, normalizer_for
from .answer cimport add_related, put_result

from ..base.errors import malformed


@cython.final
cdef class RecordedVisit(Caller):
    cdef readonly object outcome
    cdef readonly Audit audit
    cdef Resolution resolution
    cdef uint32_t number
    cdef uint64_t random

    def __init__(self, Site site not None, uint32_t number, bytes signals not None, bytes ip not None, int64_t time_ms):
        """`number` is the visit's place in the recording, and `signals` is JSON. Raises Refusal."""
        cdef Address address
        cdef Result result = new_result()
        cdef Normalizer normalizer = normalizer_for(site.seed, result)
        if not parse_address(span_of(ip), &address):
            raise malformed("ip_invalid", "ip must be an IPv4 or IPv6 address")
        normalizer.ignores_context = True
        normalizer.read_record(span_of(signals))
        normalizer.finish()
        judge_signals(normalizer)
        self.resolution = resolution_for(self, site, result)
        self.resolution.normalizer = normalizer
        cdef Visit* visit = &self.resolution.visit
        hash_hardware(&normalizer.signals, site.seed, &visit.hashes)
        hash_rest(&normalizer.signals, site.seed, &address, &visit.hashes)
        self.number = self.random = result.suffix = number
        visit.now_ms = result.timestamp = time_ms
        visit.stamp = Stamp(number, number)

    def resolve(self, bytes token, Tallies tallies=None):
        """In time, `outcome` becomes an exception, or the JSON result and the new token if there is one.

        With `tallies`, a visit that has a token gets an `audit` too.
        """
        self.resolution.has_token = token is not None and len(token) == sizeof(Token)
        if self.resolution.has_token:
            memcpy(&self.resolution.token, <const char*>token, sizeof(Token))
        begin_resolving(self.resolution)
        if tallies is not None and self.resolution.has_token:
            self.audit = start_audit(self.resolution, tallies)
        self.resolution.complete()

    cdef int draw(self, void* target, Py_ssize_t size) except -1:
        """Repeatable, so that one recording always gives the same IDs."""
        cdef Py_ssize_t i
        for i in range(size):
            self.random = mix(self.random, self.number)
            (<uint8_t*>target)[i] = <uint8_t>self.random
        return 0

    cdef int on_resolved(self) except -1:
        cdef Resolution resolution = self.resolution
        cdef Buffer out = Buffer()
        resolution.site.scorer.score(resolution.result)
        put_result(out, resolution.site, resolution.result, Span(NULL, 0))
        add_related(out, resolution.result)
        resolution.renew_token()
        token = (<const char*>&resolution.token)[:sizeof(Token)] if resolution.needs_token else None
        self.outcome = out.drain(), token
        return 0 if self.audit is None else self.audit.settle(resolution.result)

    cdef int on_failure(self, object error) except -1:
        self.outcome = error
        return 0

    def evidence(self):
        """What fitting needs, if there was a search: the device class, the buckets' counts, and the candidates."""
        cdef Search search = self.resolution.search
        cdef const Candidate* candidate
        cdef int i, j
        if search is None:
            return None
        candidates = []
        for i in range(search.size):
            candidate = &search.candidates[i]
            terms = {candidate.evidence.term[j]: candidate.evidence.amount[j] for j in range(candidate.evidence.size)}
            terms.pop(RIVALS, None)
            visitor_id = candidate.profile.visitor.text[:VISITOR_BYTES].decode()
            candidates.append((visitor_id, candidate.evidence.context, terms, candidate.copies))
        counts = [search.observation.counts[i] for i in range(<int>NETWORK_INDEX)]
        return self.resolution.visit.hashes.device_class, counts, candidates
