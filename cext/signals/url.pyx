"""A page's URL without its secrets: the user and password, parameters' values, and segments that look like tokens.

    https://ann:pw@shop.example/reset/MQ/c9x2kq-4f1d0a77b3e95c6d8a21/?token=X
    https://shop.example/reset/MQ/*/?token=

Any text is accepted, never grows, and is not changed by a second masking.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memmove

from ..base.text cimport is_digit, is_letter

cdef enum Part:
    PATH, QUERY, FRAGMENT

cdef enum Kind:
    OTHER, DIGIT, LOWER, UPPER

# Points for how much more often random text does a thing than names and slugs do.
cdef enum:
    LETTER_BESIDE_DIGIT = 4
    CAPITAL_AFTER_LOWER = 3
    LOWER_AFTER_CAPITALS = 5
    THIRD_CONSONANT = 2
    RARE_LETTER = 4
    SYLLABLE = -2
    WORD_END = -3
    RANDOM = 17  # a stretch with this many is taken for random

cdef enum:
    LONG_WORD = 12  # shorter ones in one letter case are mostly model numbers
    LONG_HEX = 15  # also a card's number, but not an ISBN or a date with its time
    UUID_HEX = 32

# What is known of a segment, up to its latest character.
cdef struct Segment:
    Kind last, before_last
    int word, consonants, hex, hyphenated_hex  # the lengths of the runs that end here
    int points  # of the most random stretch that ends here
    bint is_random, has_inner_capital, has_long_word, has_at_sign


cdef inline bint is_hex(uint8_t byte) noexcept:
    return is_digit(byte) or c"a" <= byte | 0x20 <= c"f"


cdef inline uint8_t hex_value(uint8_t byte) noexcept:
    return (byte & 15) + 9 * (byte >> 6)


cdef inline int letter_points(Segment* segment, uint8_t letter, Kind kind) noexcept:
    cdef int points = RARE_LETTER * (letter in b"jqxz") + LETTER_BESIDE_DIGIT * (segment.last == DIGIT)
    cdef bint starts_word = kind == UPPER and segment.last == LOWER
    if starts_word or kind == LOWER and segment.last == segment.before_last == UPPER:
        segment.has_inner_capital = True
        points += CAPITAL_AFTER_LOWER if starts_word else LOWER_AFTER_CAPITALS
    if letter in b"aeiouy":
        points += SYLLABLE * (segment.consonants and not starts_word)
        segment.consonants = 0
        return points
    segment.consonants += 1
    return points + THIRD_CONSONANT * (segment.consonants >= 3)


cdef inline void add(Segment* segment, uint8_t byte) noexcept:
    cdef Kind kind = DIGIT if is_digit(byte) else OTHER if not is_letter(byte) else LOWER if byte & 0x20 else UPPER
    if kind >= LOWER:
        segment.points += letter_points(segment, byte | 0x20, kind)
    else:
        segment.points += WORD_END if kind == OTHER else LETTER_BESIDE_DIGIT * (segment.last >= LOWER)
        segment.consonants = 0
    segment.points = max(segment.points, 0)
    segment.word = 0 if kind == OTHER else segment.word + 1
    segment.hex = segment.hex + 1 if is_hex(byte) else 0
    if byte != c"-":
        segment.hyphenated_hex = segment.hyphenated_hex + 1 if segment.hex else 0
    segment.is_random |= segment.points >= RANDOM
    segment.has_long_word |= segment.word >= LONG_WORD
    segment.before_last, segment.last = segment.last, kind


cdef bint is_secret(const uint8_t* at, const uint8_t* end) noexcept:
    """An e-mail address, a long run of hex, a UUID, or random text. `@name` and `package@1.2` are none of them."""
    cdef Segment segment = Segment(OTHER, OTHER, 0, 0, 0, 0, 0, False, False, False, False)
    cdef bint is_first = True
    cdef uint8_t byte
    while at < end:
        byte = at[0]
        at += 1
        while byte == c"%" and end - at >= 2 and is_hex(at[0]) and is_hex(at[1]):  # a redirect may encode it twice
            byte = hex_value(at[0]) << 4 | hex_value(at[1])
            at += 2
        add(&segment, byte)
        if segment.hex >= LONG_HEX or segment.hyphenated_hex >= UUID_HEX:
            return True
        if segment.has_at_sign and (is_letter(byte) or byte >= 0x80):
            return True
        segment.has_at_sign |= byte == c"@" and not is_first
        is_first = False
    return segment.is_random and (segment.has_inner_capital or segment.has_long_word)


cdef inline uint8_t* keep(uint8_t* out, const uint8_t* start, const uint8_t* stop) noexcept:
    if out != start:
        memmove(out, start, stop - start)
    return out + (stop - start)


cdef uint8_t* skip_scheme(uint8_t* url, const uint8_t* end) noexcept:
    """Past `https://` and its like; `url` itself if there is none."""
    cdef uint8_t* at = url
    while at < end and (is_letter(at[0]) or is_digit(at[0]) or at[0] in b"+-."):
        at += 1
    return at + 3 if end - at >= 3 and at[0] == c":" and at[1] == at[2] == c"/" else url


cdef inline bint ends_segment(uint8_t byte, Part part) noexcept:
    return byte in b"=&#" or part != QUERY and byte in b"/?;"


cdef inline bint ends_value(uint8_t byte, Part part) noexcept:
    return byte in b"/?#" if part == PATH else byte in b"&#"


cdef Py_ssize_t mask_in_place(uint8_t* url, Py_ssize_t size) noexcept:
    """Returns the new size."""
    cdef const uint8_t* end = url + size
    cdef uint8_t* out = skip_scheme(url, end)
    cdef const uint8_t* at = out
    cdef const uint8_t* start = at
    cdef Part part = PATH
    cdef uint8_t mark = 0
    cdef bint is_parameter
    if out != url:
        while at < end and at[0] not in b"/?#":
            if at[0] == c"@":
                start = at + 1
            at += 1
        out = keep(out, start, at)
    while at < end:
        start, is_parameter = at, part != PATH or mark in b";&"
        while at < end and not ends_segment(at[0], part):
            at += 1
        mark = at[0] if at < end else 0
        if at > start and (part == QUERY and mark != c"=" or is_secret(start, at)):  # the first is a value with no name
            out[0] = c"*"
            out += 1
        else:
            out = keep(out, start, at)
        if at == end:
            break
        out[0] = mark
        out += 1
        at += 1
        while is_parameter and mark == c"=" and at < end and not ends_value(at[0], part):
            at += 1
        part = QUERY if mark == c"?" else FRAGMENT if mark == c"#" else part
    return out - url


def mask_url(str url not None):
    cdef bytearray text = bytearray(url.encode(errors="replace"))
    return text[:mask_in_place(text, len(text))].decode()
