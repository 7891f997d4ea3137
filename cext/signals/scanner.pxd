# A pull parser for JSON over a Cursor. Each function starts at a value and leaves the cursor after it.

from libc.stdint cimport uint8_t

from ..base.buffer cimport Cursor, Span

cdef extern from *:
    """
    #if defined(__SSE2__)
    #include <emmintrin.h>
    #endif

    /* The first byte that is a quote, a backslash, a control character or not ASCII; else `end`.
       Every x86-64 processor has SSE2. Strings average 20 bytes, so wider vectors have nothing to add. */
    static inline const uint8_t* tracio_skip_plain(const uint8_t* at, const uint8_t* end) {
    #if defined(__SSE2__)
        for (; end - at >= 16; at += 16) {
            __m128i bytes = _mm_loadu_si128((const __m128i*)at);
            int special = _mm_movemask_epi8(_mm_or_si128(
                _mm_cmplt_epi8(bytes, _mm_set1_epi8(0x20)),
                _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(0x22)), _mm_cmpeq_epi8(bytes, _mm_set1_epi8(0x5C)))));
            if (special) return at + __builtin_ctz(special);
        }
    #else
        const uint64_t ones = 0x0101010101010101ULL;
        for (uint64_t word; end - at >= 8; at += 8) {
            memcpy(&word, at, 8);
            uint64_t special = (word | (word - 0x20 * ones) | ((word ^ 0x22 * ones) - ones)
                                | ((word ^ 0x5C * ones) - ones)) & 0x80 * ones;
            if (special) return at + __builtin_ctzll(special) / 8;
        }
    #endif
        while (at < end && *at >= 0x20 && *at < 0x80 && *at != 0x22 && *at != 0x5C) at++;
        return at;
    }
    """
    const uint8_t* skip_plain "tracio_skip_plain"(const uint8_t* at, const uint8_t* end) noexcept

cdef int fail(const char* expected) except -1
cdef int decode_string(Cursor* json, Span* text) except -1
cdef int scan_number(Cursor* json, double* number) except -1
cdef int scan_word(Cursor* json, const char* word) except -1
cdef int skip_value(Cursor* json, int depth) except -1
cdef Span take_item(Span* json) noexcept


cdef inline int peek(Cursor* json) noexcept:
    """The next byte that is not white space, or -1 at the end."""
    while json.at < json.end:
        if json.at[0] > c" " or json.at[0] not in b" \t\r\n":
            return json.at[0]
        json.at += 1
    return -1


cdef inline bint accept(Cursor* json, char mark) noexcept:
    if peek(json) != mark:
        return False
    json.at += 1
    return True


cdef inline bint has_more(Cursor* json, char closing) except -1:
    """After a member or an item: whether another follows."""
    if accept(json, c","):
        return True
    if not accept(json, closing):
        fail("a comma or a closing bracket")
    return False


cdef inline int scan_string(Cursor* json, Span* text) except -1:
    """`text` is valid UTF-8, and stays until the next string is scanned."""
    if not accept(json, c'"'):
        fail("a string")
    cdef const uint8_t* stop = skip_plain(json.at, json.end)
    if stop == json.end or stop[0] != c'"':
        return decode_string(json, text)
    text[0] = Span(json.at, stop - json.at)
    json.at = stop + 1
    return 0


cdef inline int scan_name(Cursor* json, Span* name) except -1:
    scan_string(json, name)
    if not accept(json, c":"):
        fail("a colon")
    return 0
