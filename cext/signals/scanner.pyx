"""The rarer paths of the JSON parser: escapes, non-ASCII text, numbers, and values that nobody reads."""

from cpython.conversion cimport PyOS_string_to_double
from libc.float cimport DBL_DIG
from libc.math cimport isfinite
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memcmp, memcpy, strchr, strlen

from ..base.buffer cimport Buffer, Cursor, Span, put, put_int, remaining, take, take_int
from ..base.limits cimport MAX_JSON_DEPTH, MAX_NUMBER_BYTES, MAX_STRING_BYTES

from ..base.errors import malformed, too_large

cdef enum:
    REPLACEMENT = 0xFFFD

cdef const char* ESCAPES = b'"\\/bfnrt'
cdef const char* UNESCAPED = b'"\\/\b\f\n\r\t'
cdef Buffer decoded = Buffer()


cdef int fail(const char* expected) except -1:
    raise malformed("json_invalid", f"a record is not valid JSON: expected {expected.decode()}")


cdef int scan_hex(Cursor* json) except -1:
    cdef int code = 0
    cdef uint8_t digit
    for _ in range(4):
        digit = take_int(json, 1)
        if c"0" <= digit <= c"9":
            code = code * 16 + digit - c"0"
        elif c"a" <= digit | 0x20 <= c"f":
            code = code * 16 + (digit | 0x20) - c"a" + 10
        else:
            fail("four hexadecimal digits")
    return code


cdef int scan_code_point(Cursor* json) except -1:
    """JavaScript strings can hold half a surrogate pair, which UTF-8 cannot: it becomes U+FFFD."""
    cdef int low, code = scan_hex(json)
    cdef Cursor ahead = json[0]
    if not 0xD800 <= code <= 0xDFFF:
        return code
    if code < 0xDC00 and take_int(&ahead, 1) == c"\\" and take_int(&ahead, 1) == c"u":
        low = scan_hex(&ahead)
        if 0xDC00 <= low <= 0xDFFF:
            json[0] = ahead
            return 0x10000 + (code - 0xD800 << 10) + low - 0xDC00
    return REPLACEMENT


cdef int put_utf8(uint32_t code) except -1:
    if code < 0x80:
        return put_int(decoded, code, 1)
    cdef int following = 1 if code < 0x800 else 2 if code < 0x10000 else 3
    put_int(decoded, 0xFF80 >> following | code >> 6 * following, 1)
    while following:
        following -= 1
        put_int(decoded, 0x80 | code >> 6 * following & 0x3F, 1)
    return 0


cdef int decode_escape(Cursor* json) except -1:
    cdef char letter = take_int(json, 1)
    if letter == c"u":
        return put_utf8(scan_code_point(json))
    cdef const char* found = strchr(ESCAPES, letter)
    if letter == 0 or found == NULL:
        fail("an escape")
    return put_int(decoded, UNESCAPED[found - ESCAPES], 1)


cdef int decode_utf8(Cursor* json, uint8_t lead) except -1:
    cdef int following = 1 if lead < 0xE0 else 2 if lead < 0xF0 else 3
    cdef uint32_t least = 0x80 if following == 1 else 0x800 if following == 2 else 0x10000
    cdef uint32_t code = lead & 0x3F >> following
    cdef uint8_t byte
    for _ in range(following):
        byte = take_int(json, 1)
        if byte & 0xC0 != 0x80:
            fail("UTF-8")
        code = code << 6 | byte & 0x3F
    if not 0xC0 <= lead < 0xF8 or not least <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        fail("UTF-8")
    return put_utf8(code)


cdef int decode_string(Cursor* json, Span* text) except -1:
    cdef Py_ssize_t plain
    cdef uint8_t special
    decoded.size = 0
    while True:
        plain = skip_plain(json.at, json.end) - json.at
        put(decoded, take(json, plain), plain)
        special = take_int(json, 1)
        if special == c'"':
            text[0] = Span(decoded.data, decoded.size)
            return 0
        if special == c"\\":
            decode_escape(json)
        elif special >= 0x80:
            decode_utf8(json, special)
        else:
            fail("the end of a string")


cdef inline bint skip_one(Cursor* json, char mark, char other) noexcept:
    if json.at < json.end and (json.at[0] == mark or json.at[0] == other):
        json.at += 1
        return True
    return False


cdef double scan_digits(Cursor* json, double number) except -1:
    """Appends them to `number`."""
    cdef const uint8_t* start = json.at
    while json.at < json.end and c"0" <= json.at[0] <= c"9":
        number = number * 10 + (json.at[0] - c"0")
        json.at += 1
    if json.at == start:
        fail("a value")
    return number


cdef int scan_number(Cursor* json, double* number) except -1:
    cdef char[MAX_NUMBER_BYTES + 1] text
    cdef const uint8_t* start = json.at
    cdef int sign = -1 if skip_one(json, c"-", c"-") else 1
    cdef double digits = 0 if skip_one(json, c"0", c"0") else scan_digits(json, 0)
    cdef const uint8_t* point = json.at
    cdef double unit = 1
    if skip_one(json, c".", c"."):
        digits = scan_digits(json, digits)
        for _ in range(json.at - point - 1):
            unit *= 10
    cdef const uint8_t* digits_end = json.at
    if skip_one(json, c"e", c"E"):
        skip_one(json, c"+", c"-")
        scan_digits(json, 0)
    cdef Py_ssize_t size = json.at - start
    if size > MAX_NUMBER_BYTES:
        raise too_large("a number", MAX_NUMBER_BYTES)
    if json.at == digits_end and size <= DBL_DIG:
        number[0] = sign * digits / unit  # both are exact, so the quotient is rounded as a full parser would
    else:
        memcpy(text, start, size)
        text[size] = 0
        number[0] = PyOS_string_to_double(text, NULL, NULL)
        if not isfinite(number[0]):
            fail("a finite number")
    return 0


cdef int scan_word(Cursor* json, const char* word) except -1:
    cdef Py_ssize_t size = strlen(word)
    if remaining(json) < size or memcmp(take(json, size), word, size):
        fail("a value")
    return 0


cdef int skip_value(Cursor* json, int depth) except -1:
    """Checks the value as strictly as one that is read. `depth` counts the brackets around it."""
    cdef Span text
    cdef double number
    cdef int first = peek(json)
    cdef char closing = c"}" if first == c"{" else c"]"
    if first == c'"':
        return scan_string(json, &text)
    if first == c"t" or first == c"f" or first == c"n":
        return scan_word(json, b"true" if first == c"t" else b"false" if first == c"f" else b"null")
    if first != c"{" and first != c"[":
        return scan_number(json, &number)
    if depth == MAX_JSON_DEPTH:
        raise too_large("the nesting of JSON", MAX_JSON_DEPTH, "levels")
    json.at += 1
    if accept(json, closing):
        return 0
    while True:
        if first == c"{":
            scan_name(json, &text)
        skip_value(json, depth + 1)
        if not has_more(json, closing):
            return 0


cdef Span take_item(Span* json) noexcept:
    """The next string of a list that has been scanned, with any escapes left in; a null span after the last."""
    cdef const uint8_t* end = json.data + json.size
    cdef const uint8_t* start = <const uint8_t*>memchr(json.data, c'"', json.size) if json.size else NULL
    cdef const uint8_t* stop = <const uint8_t*>memchr(start + 1, c'"', end - start - 1) if start != NULL else NULL
    if stop == NULL:
        return Span(NULL, 0)
    json[0] = Span(stop + 1, end - stop - 1)
    return Span(start + 1, min(stop - start - 1, <Py_ssize_t>MAX_STRING_BYTES))
