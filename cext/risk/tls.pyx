"""The TLS handshake, as a proxy describes it, against the browser that the signals name.

A description is a JA4, or the offered ciphers as nginx lists them. Browsers' lists change over the years, so this goes
by traits that have lasted, and an unknown list that has a browser's traits passes.
"""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr

from ..base.buffer cimport Span, put_base64, put_decimal, put_int, span_of
from ..base.digest cimport hash_bytes
from ..base.text cimport equals, is_digit, is_letter, starts_with
from ..events.result cimport keep_text, text_since
from ..signals.fields cimport BLINK, GECKO, IPAD, IPHONE, MAC, OTHER_ENGINE, WEBKIT, Signals
from .findings cimport bit_of

cdef enum:
    JA4_BYTES = 36
    FEWEST_CIPHERS = 15
    MOST_CIPHERS = 18
    MOST_APPLE_CIPHERS = 26

# Sets of engines, a bit for each.
cdef unsigned CHROMIUM = 1 << BLINK, FIREFOX = 1 << GECKO, APPLE = 1 << WEBKIT
cdef unsigned ANY_BROWSER = CHROMIUM | FIREFOX | APPLE
cdef uint64_t TLS_MISMATCH = bit_of("tls_mismatch")


cdef unsigned by_count(int ciphers) noexcept:
    if not FEWEST_CIPHERS <= ciphers <= MOST_APPLE_CIPHERS:
        return 0
    return ANY_BROWSER if ciphers <= MOST_CIPHERS else APPLE


cdef bint is_ja4(Span text) noexcept:
    """Such as t13d1516h2_8daaf6152771_02713d6af862: transport, version, name, two counts, protocol, and two hashes."""
    cdef Py_ssize_t i
    if text.size != JA4_BYTES or not (is_digit(text.data[4]) and is_digit(text.data[5])):
        return False
    for i in range(JA4_BYTES):
        if not (text.data[i] == c"_" if i in (10, 23) else is_digit(text.data[i]) or is_letter(text.data[i])):
            return False
    return True


cdef unsigned engines_of_ja4(Span ja4) noexcept:
    cdef Span ciphers = Span(ja4.data + 11, 12)
    if ja4.data[0] == c"q":  # over QUIC, all offer the same three
        return ANY_BROWSER
    if not starts_with(ja4, "t13") or not equals(Span(ja4.data + 8, 2), "h2"):
        return 0
    if equals(ciphers, "8daaf6152771"):
        return CHROMIUM
    if equals(ciphers, "5b57614c22b0") or equals(ciphers, "86a278354501"):
        return FIREFOX
    if equals(ciphers, "a09f3c656075"):
        return APPLE
    return by_count(10 * (ja4.data[4] - c"0") + ja4.data[5] - c"0")


cdef inline bint is_grease(Span cipher) noexcept:
    """A made-up number (RFC 8701), which is another at each handshake."""
    return (
        cipher.size == 6 and starts_with(cipher, "0x") and cipher.data[2] == cipher.data[4]
        and cipher.data[3] | 0x20 == cipher.data[5] | 0x20 == c"a"
    )


cdef Span take_cipher(Span* ciphers) noexcept:
    cdef const uint8_t* colon = <const uint8_t*>memchr(ciphers.data, c":", ciphers.size)
    cdef Span first = Span(ciphers.data, ciphers.size if colon == NULL else colon - ciphers.data)
    ciphers[0] = Span(ciphers.data + first.size + 1, max(ciphers.size - first.size - 1, 0))
    return first


cdef unsigned report_ciphers(Span ciphers, Result result) except? 0:
    """Chromium and Apple's systems offer GREASE, and Firefox leads with AES-128. Libraries on OpenSSL do neither."""
    cdef Py_ssize_t start = result.texts.size
    cdef bint leads_as_firefox = starts_with(ciphers, "TLS_AES_128_GCM_SHA256:TLS_CHACHA20"), has_grease = False
    cdef uint64_t digest = 0
    cdef int count = 0
    cdef Span cipher
    while ciphers.size:
        cipher = take_cipher(&ciphers)
        if is_grease(cipher):
            has_grease = True
        else:
            digest += hash_bytes(0, cipher.data, cipher.size)  # their order can depend on the processor
            count += 1
    put_decimal(result.texts, count)
    put_int(result.texts, c"_", 1)
    put_base64(result.texts, <const uint8_t*>&digest, 6)
    result.tls = text_since(result, start)
    return by_count(count) & (CHROMIUM | APPLE if has_grease else FIREFOX if leads_as_firefox else 0)


cdef unsigned report_tls(bytes header, Result result) except? 0:
    """Returns the engines that may have made the handshake."""
    if not header:
        return ANY_BROWSER
    cdef Span text = span_of(header)
    if is_ja4(text):
        result.tls = keep_text(result, text)
        return engines_of_ja4(text)
    if memchr(text.data, c":", text.size) != NULL:
        return report_ciphers(text, result)
    result.tls = keep_text(result, span_of(b"unreadable"))
    return ANY_BROWSER


cdef void judge_tls(unsigned engines, Normalizer normalizer) noexcept:
    """A phone that asks for desktop sites names any engine, and WebKit on Linux uses the system's library."""
    cdef const Signals* signals = &normalizer.signals
    if signals.engine == OTHER_ENGINE or signals.engine == WEBKIT and signals.system not in (MAC, IPHONE, IPAD):
        return
    if not engines & (ANY_BROWSER if signals.posing else 1 << signals.engine):
        normalizer.result.found |= TLS_MISMATCH
