"""The request's headers against the signals.

A proxy may drop headers or put its own name in the user agent, and would then do so for every visitor. So what is
absent is never tampering.
"""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp

from ..base.buffer cimport Span, span_of
from ..base.text cimport after, contains, is_digit, is_letter, starts_with
from ..signals.fields cimport ANDROID, BLINK, GECKO, OTHER_ENGINE, WINDOWS, Signals, at
from ..signals.quirks cimport MAJOR_SHIFT, Claim, claim_of
from .findings cimport bit_of
from .signals cimport APPLE, MICROSOFT, OTHER_FAMILY, UNIX, Family, family_of

cdef extern from "<strings.h>":
    int strncasecmp(const char* first, const char* second, size_t size)

cdef uint64_t USER_AGENT_MISMATCH = bit_of("user_agent_mismatch"), SCRIPTED_REQUEST = bit_of("scripted_request")
cdef uint64_t CLIENT_HINTS_MISMATCH = bit_of("client_hints_mismatch")
cdef uint64_t UNUSUAL_HEADERS = bit_of("unusual_headers"), MISSING_HEADERS = bit_of("missing_headers")


@cython.final
@cython.no_gc
cdef class Headers:
    pass


cdef inline bint differ(int one, int other) noexcept:
    """0 is unknown."""
    return one and other and one != other


cdef uint64_t judge_user_agent(Span header, Span in_page, const Signals* signals) noexcept:
    if header.size == in_page.size and memcmp(header.data, in_page.data, header.size) == 0:
        return 0
    cdef Claim claim = claim_of(header)
    if claim.engine == OTHER_ENGINE:
        return 0
    if signals.posing and family_of(claim.system) == family_of(signals.posing):  # a service worker's is the default
        return 0
    if claim.engine == signals.engine == GECKO and claim.system == WINDOWS:  # resistFingerprinting, on any system
        return 0
    if differ(claim.engine, signals.engine) or differ(family_of(claim.system), family_of(signals.system)):
        return USER_AGENT_MISMATCH
    return UNUSUAL_HEADERS * differ(claim.version, signals.ordinal[at.user_agent] >> MAJOR_SHIFT)


cdef Family family_of_hint(Span platform) noexcept:
    if contains(platform, "Windows"):
        return MICROSOFT
    if contains(platform, "macOS") or contains(platform, "iOS"):
        return APPLE
    return UNIX if contains(platform, "Linux") or contains(platform, "Android") else OTHER_FAMILY


cdef uint64_t judge_brands(Span brands, const Signals* signals) noexcept:
    cdef Span rest = after(brands, '"Chromium";v="')
    cdef int version = 0
    cdef uint8_t digit
    if signals.posing == ANDROID:  # they stay the web view's own
        return 0
    if rest.data != NULL and differ(signals.engine, BLINK):
        return CLIENT_HINTS_MISMATCH
    for digit in rest.data[:min(rest.size, 4)]:
        if not is_digit(digit):
            break
        version = 10 * version + digit - c"0"
    return UNUSUAL_HEADERS * differ(version, signals.ordinal[at.user_agent] >> MAJOR_SHIFT)


cdef bint is_other_language(Span header, Span languages) noexcept:
    """Whether none of the page's languages, which are JSON, begins as the header's first does."""
    cdef Span rest = after(languages, '"')
    if header.size < 2 or not is_letter(header.data[0]) or rest.size < 2:
        return False
    while rest.size >= 2:
        if strncasecmp(<const char*>rest.data, <const char*>header.data, 2) == 0:
            return False
        rest = after(rest, '"')
    return True


cdef uint64_t judge_absence(Headers headers) noexcept:
    """For a request that brings probes, and so claims to be the agent's. A browser's POST has all of these."""
    cdef bint names_browser = headers.user_agent is not None and starts_with(span_of(headers.user_agent), "Mozilla/")
    if not names_browser and not headers.has_origin:
        return SCRIPTED_REQUEST
    return MISSING_HEADERS * (not names_browser or not headers.has_origin or headers.accept_language is None)


cdef void judge_headers(Headers headers, Normalizer normalizer) noexcept:
    cdef const Signals* signals = &normalizer.signals
    cdef uint64_t found = judge_absence(headers) if normalizer.result.probe_numbers.count else 0
    if headers.user_agent is not None:
        found |= judge_user_agent(span_of(headers.user_agent), normalizer.text(at.user_agent), signals)
    if headers.brands is not None:
        found |= judge_brands(span_of(headers.brands), signals)
    if headers.platform is not None and not signals.posing:
        found |= CLIENT_HINTS_MISMATCH * differ(family_of_hint(span_of(headers.platform)), family_of(signals.system))
    if headers.accept_language is not None:
        found |= UNUSUAL_HEADERS * is_other_language(span_of(headers.accept_language), normalizer.text(at.languages))
    normalizer.result.found |= found
