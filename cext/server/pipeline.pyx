"""One request through the five stages.

    body chunk ─► decrypt ─► first record ─► normalize ─► hash ─► resolve: the first read leaves
    body chunk ─► decrypt ─► other records ─► normalize
    end of body ─► judge ─► hash ─► resolve ─► (Redis replies) ─► score ─► serialize ─► the response and the event
"""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memset

from ..base.address cimport put_address, range_of
from ..base.buffer cimport Buffer, Cursor, cursor_over, put_base64, span_of
from ..base.limits cimport AUDIT_GAP_MS
from ..base.meters cimport (
    BAD_REQUEST, DECRYPT, DEGRADED, HASH, INTERNAL_ERROR, NORMALIZE, RATE_LIMITED, REPLAYED, RESOLVE, SERIALIZE, SHED,
    UNAVAILABLE,
)
from ..base.system cimport fill_random, monotonic_ns, wall_ms
from ..base.visitor cimport NEW_MATCH
from ..crypto.envelope cimport FIRST_CONTACT, Header
from ..crypto.token cimport Token, token_fault
from ..events.result cimport new_result, span_in, text_since
from ..identity.audit cimport start_audit
from ..identity.profile cimport Stamp
from ..identity.resolution cimport resolution_for
from ..identity.resolve cimport begin_resolving
from ..risk.activity cimport judge_activity
from ..risk.headers cimport judge_headers
from ..risk.probes cimport judge_probes, require_deep_probes
from ..risk.signals cimport judge_signals
from ..risk.tls cimport judge_tls, report_tls
from ..signals.fields cimport HARDWARE
from ..signals.hashing cimport hash_hardware, hash_rest
from ..signals.normalize cimport normalizer_for
from ..signals.url cimport mask_in_place
from .answer cimport finish_json, overloaded_response, put_cookie, put_result, put_status, put_timing, refusal_response
from .sealer cimport Sealer

import base64
import logging

from ..base.errors import Refusal

cdef enum:
    MAX_SPARE = 256  # Identifications

cdef int64_t LATEST_MS = 1LL << 47  # a receipt has six bytes for a time
cdef object log = logging.getLogger("tracio.pipeline")
cdef Buffer head = Buffer(), body = Buffer(), sealed = Buffer()


@cython.final
cdef class Pipeline:
    """What a worker's requests share."""

    def __init__(self, Outbox outbox, Meters meters, Batcher batcher, RateLimiter limiter, RecentRequests recent):
        self.sites = {}
        self.spare = []
        self.addresses = AddressData()
        self.bots = KnownBots()
        self.outbox = outbox
        self.shedder = Shedder(outbox)
        self.meters = meters
        self.batcher = batcher
        self.verdicts = Verdicts(outbox)
        self.limiter = limiter
        self.recent = recent

    def audit(self, Tallies tallies not None, int64_t every):
        """From now on, one token visit in `every` also tests the search; none if it is 0."""
        self.tallies, self.audit_every, self.until_audit = tallies, every, every

    cdef bint is_audit_due(self, int64_t now_ns) noexcept:
        self.until_audit -= 1
        if self.until_audit > 0 or not self.audit_every or now_ns < self.next_audit_ns:
            return False
        self.until_audit, self.next_audit_ns = self.audit_every, now_ns + <int64_t>AUDIT_GAP_MS * 1_000_000
        return True

    cdef bytes refuse(self, object error, bytes origin):
        if not isinstance(error, Refusal):
            log.error("a request failed", exc_info=error)
            error = Refusal(500, "failed", "the server failed; its log has the cause")
        cdef int status = error.status
        self.meters.cells[
            <int>(
                UNAVAILABLE if status == 503
                else INTERNAL_ERROR if status == 500
                else RATE_LIMITED if status == 429
                else BAD_REQUEST
            )
        ] += 1
        return refusal_response(error, origin)


@cython.final
@cython.no_gc
@cython.freelist(256)
cdef class Reply:
    pass


cdef Identification identification_for(Pipeline pipeline, Site site, const Address* client, Reply reply):
    cdef Identification identification
    if pipeline.spare:
        identification = pipeline.spare.pop()
    else:
        identification = Identification.__new__(Identification)
        identification.envelope = Envelope()
    identification.pipeline = pipeline
    identification.site = site
    identification.address = client[0]
    identification.reply = reply
    identification.envelope.restart(site.public_key)
    identification.is_over = identification.is_within_rate = False
    memset(identification.stage_ns, 0, sizeof(identification.stage_ns))
    return identification


@cython.final
@cython.no_gc
cdef class Identification(Caller):
    cdef int feed(self, Span chunk) except -1:
        cdef Cursor cursor = cursor_over(chunk)
        cdef int first = self.envelope.records
        if self.is_over:
            return 0
        self.lap_ns = monotonic_ns()
        try:
            if self.envelope.read_header(&cursor):
                if not self._is_admitted():
                    return self._shed()
                self._start_stages()
                self._unlock()
            self.envelope.open_records(&cursor)
            self._lap(DECRYPT)
            return self._read_records(first)
        except Exception as error:
            self.abandon()
            return self.on_failure(error)

    cdef int end(self) except -1:
        if self.is_over:
            return 0
        self.lap_ns = monotonic_ns()
        try:
            self.envelope.finish()
            self.normalizer.finish()
            self._report_request()
            self._judge_request()
        except Exception as error:
            self.abandon()
            return self.on_failure(error)
        self._lap(NORMALIZE)
        hash_rest(&self.normalizer.signals, self.site.seed, &self.address, &self.resolution.visit.hashes)
        self._lap(HASH)
        self.resolution.visit.now_ms = self.result.timestamp
        if self.resolution.search is None and not self.resolution.offline and self.pipeline.is_audit_due(self.lap_ns):
            self.audit = start_audit(self.resolution, self.pipeline.tallies)
        self.is_in_flight = True
        self.pipeline.in_flight += 1
        cdef Resolution resolution = self.resolution  # a result at once retires this, which lets go of it
        return resolution.complete()

    cdef int abandon(self) except -1:
        self.is_over = True
        if self.resolution is not None:
            self.resolution.abandon()
        return 0

    cdef inline void _lap(self, int stage) noexcept:
        cdef int64_t now_ns = monotonic_ns()
        self.stage_ns[stage] += now_ns - self.lap_ns
        self.lap_ns = now_ns

    cdef bint _is_admitted(self) except -1:
        cdef bint is_first_contact = self.envelope.header.kind == FIRST_CONTACT
        return self.pipeline.shedder.admits(is_first_contact, self.lap_ns, self.pipeline.in_flight)

    cdef int _start_stages(self) except -1:
        self.result = new_result()
        if self.normalizer is None:
            self.normalizer = normalizer_for(self.site.seed, self.result)
        else:
            self.normalizer.restart(self.site.seed, self.result)
        self.resolution = resolution_for(self, self.site, self.result)
        self.resolution.normalizer = self.normalizer
        return 0

    cdef int _shed(self) except -1:
        """Without an exception or an encoder: under overload this must cost far less than an answer."""
        self.abandon()
        self.pipeline.meters.cells[<int>UNAVAILABLE] += 1
        self.pipeline.meters.cells[<int>SHED] += 1
        return self._answer(overloaded_response(self.origin))

    cdef int _unlock(self) except -1:
        cdef Keyring keyring = self.pipeline.keyring
        cdef Resolution resolution = self.resolution
        cdef const Header* header = &self.envelope.header
        cdef Token* token = &resolution.token
        resolution.request = self.site.event_ids.sign.of(header.random, sizeof(header.random)) | 1
        self.pipeline.recent.expect(resolution.request)
        resolution.visit.stamp = Stamp(min(max(header.client_ms, 0), LATEST_MS), resolution.request >> 32)
        resolution.is_first_contact = header.kind == FIRST_CONTACT
        if resolution.is_first_contact:
            self.admit_search()  # before the agreement, the dearest step of all
            keyring.agree(header.key_id, self.site.public_key, self.envelope.credential, &self.envelope.key)
            resolution.has_token = self._open_cookie()
            token.key = self.envelope.key
        elif keyring.open_token(self.envelope.credential, self.site.id, wall_ms(), token):
            resolution.has_token = True
            self.envelope.key = token.key
        else:
            raise Refusal(401, "token_invalid", f"{token_fault(self.envelope.credential)}; start afresh")
        return 0

    cdef bint _open_cookie(self) except -1:
        """The token in the site's cookie stands in for the one that script storage has lost."""
        if self.cookies is None or self.site.cookie_prefix is None:
            return False
        value = self.cookies.partition(self.site.cookie_prefix)[2].partition(b";")[0]
        try:
            token = base64.urlsafe_b64decode(value + b"==")
        except ValueError:
            return False
        return self.pipeline.keyring.open_token(span_of(token), self.site.id, wall_ms(), &self.resolution.token)

    cdef int _read_records(self, int first) except -1:
        cdef int record
        for record in range(first, self.envelope.records):
            self.normalizer.read_record(self.envelope.plaintexts[record])
        self._lap(NORMALIZE)
        if first == 0 < self.envelope.records:
            hash_hardware(&self.normalizer.signals, self.site.seed, &self.resolution.visit.hashes)
            self._lap(HASH)
            self.resolution.offline = self.lap_ns > self.pipeline.lease_until_ns
            begin_resolving(self.resolution)
            self._lap(RESOLVE)
        return 0

    cdef int _report_request(self) except -1:
        cdef Result result = self.result
        cdef Address stored = range_of(&self.address) if self.site.truncate_addresses else self.address
        cdef Py_ssize_t start = result.texts.size
        put_address(result.texts, &stored)
        result.ip_address = text_since(result, start)
        start = result.texts.size
        put_base64(result.texts, <const uint8_t*>&self.resolution.visit.hashes.traits.tier[<int>HARDWARE], 8)
        result.hardware = text_since(result, start)
        if not self.site.keep_urls:
            result.url.size = mask_in_place(result.texts.data + result.url.start, result.url.size)
        result.site, result.timestamp = self.site.id, wall_ms()
        return fill_random(&result.suffix, sizeof(result.suffix))

    cdef int _judge_request(self) except -1:
        cdef unsigned engines = report_tls(self.sender.tls, self.result)
        self.pipeline.addresses.judge(&self.address, self.result)
        if self._is_good_bot():  # it is a program, often in a phone's guise, and has said so
            return 0
        judge_signals(self.normalizer)
        judge_headers(self.sender, self.normalizer)
        judge_tls(engines, self.normalizer)
        judge_probes(self.normalizer)
        if self.site.deep_probes:
            require_deep_probes(self.normalizer)
        return 0

    cdef bint _is_good_bot(self) except -1:
        cdef KnownBots bots = self.pipeline.bots
        cdef bytes header = self.sender.user_agent
        cdef Span user_agent = span_in(self.result, self.result.user_agent) if header is None else span_of(header)
        if bots.is_crawler(&self.address, user_agent, self.result):
            return True
        if self.signed_headers is None or bots.find_signer is None:
            return False
        self.admit_search()  # checking a signature costs as much as one
        return bots.is_signed_agent(self.target, self.signed_headers, self.result)

    cdef int admit_search(self) except -1:
        if not self.is_within_rate:
            self.is_within_rate = True
            self.pipeline.limiter.admit(&self.address, self.lap_ns)
        return 0

    cdef bint is_repeat(self) noexcept:
        return self.pipeline.recent.is_repeat(self.resolution.request)

    cdef Span _issue_token(self) except *:
        cdef Keyring keyring = self.pipeline.keyring
        cdef bint is_due = self.resolution.is_first_contact or self.resolution.token.key_id != keyring.current
        sealed.size = 0
        if self.resolution.needs_token or is_due and not self.result.replayed:
            self.resolution.renew_token()
            keyring.seal_token(&self.resolution.token, sealed)
        return Span(sealed.data, sealed.size)

    cdef int on_resolved(self) except -1:
        cdef Meters meters = self.pipeline.meters
        cdef int stage
        self._lap(RESOLVE)
        judge_activity(self.result)
        self.site.scorer.score(self.result)
        if not self.resolution.offline:
            self.pipeline.verdicts.keep(self.site, self.result, &self.address)
        cdef Span token = self._issue_token()
        head.size = body.size = 0
        put_result(body, self.site, self.result, token)
        if self.site.sealer is not None:
            (<Sealer?>self.site.sealer).add_to(body, self.result, self.site.event_ids)
        put_status(head, 200, self.origin)
        if token.size:
            put_cookie(head, self.site, token)
        self._lap(SERIALIZE)
        if self.wants_timing and not self.site.hide_result:  # the times would tell a token from a search
            put_timing(head, self.stage_ns)
        self.pipeline.batcher.add(self.result)  # first, so that whoever has the answer can wait for its event
        self._answer(finish_json(head, Span(body.data, body.size)))

        for stage in range(<int>STAGE_COUNT):
            meters.observe(stage, self.stage_ns[stage])
        meters.cells[self.result.match - NEW_MATCH] += 1
        meters.cells[<int>DEGRADED] += self.result.degraded
        meters.cells[<int>REPLAYED] += self.result.replayed
        meters.count_findings(self.result.found)
        meters.sample(&self.address, self.result.timestamp, self.result.lineage)
        if self.audit is not None:
            self.audit.settle(self.result)
        return self._retire()

    cdef int on_failure(self, object error) except -1:
        return self._answer(self.pipeline.refuse(error, self.origin))

    cdef int _answer(self, bytes response) except -1:
        self.is_over = True
        self.pipeline.in_flight -= self.is_in_flight
        self.is_in_flight = False
        if self.reply.data is None:
            self.reply.data = response
        return self.pipeline.outbox.enqueue(self.reply.connection, False)

    cdef int _retire(self) except -1:
        """Only after a result: until then, the connection or a reply from Redis may still call this."""
        cdef Pipeline pipeline = self.pipeline
        self.pipeline = self.site = self.reply = self.resolution = self.audit = self.cookies = None
        self.result = self.normalizer.result = self.signed_headers = None
        if len(pipeline.spare) < MAX_SPARE:
            pipeline.spare.append(self)
        return 0
