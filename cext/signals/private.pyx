"""What private windows hide: Chromium's send only the first language, and Firefox's show no installed font."""

from libc.stdint cimport uint8_t, uint64_t

from ..base.buffer cimport Span, span_of
from ..base.digest cimport hash_bytes, mix
from ..base.text cimport is_letter
from .fields cimport BLINK, GECKO, LIST_ORDER, Hidden, Signals, at
from .quirks cimport hash_caseless
from .scanner cimport take_item

from .stock_fonts import STOCK_FAMILIES

cdef enum:
    SLOTS = 256

cdef uint64_t[SLOTS] stock_families  # by open addressing; 0 is empty


cdef uint64_t* slot_of(uint64_t family) noexcept:
    cdef uint8_t slot = family * LIST_ORDER >> 56
    while stock_families[slot] and stock_families[slot] != family:
        slot += 1
    return &stock_families[slot]


cdef inline uint64_t family_of(Span font) noexcept:
    """Up to eight letters of its first word, in lower case."""
    cdef uint64_t family = 0
    cdef Py_ssize_t i
    for i in range(min(font.size, 8)):
        if not is_letter(font.data[i]):
            break
        family = family << 8 | font.data[i] | 0x20
    return family


cdef Span first_word(Span text) noexcept:
    cdef Py_ssize_t size = 0
    while size < text.size and is_letter(text.data[size]):
        size += 1
    return Span(text.data, size)


cdef void read_languages(Hidden* hidden, uint64_t seed, Span json, int count) noexcept:
    """As installed, Chromium lists the locale and its language, and then often American and any English."""
    cdef Span locale = take_item(&json)
    cdef uint64_t total = hash_caseless(seed, locale)
    hidden.first_language = mix(seed, total)
    if count > 1:
        return
    cdef Span language = first_word(locale)
    if language.size < locale.size:
        total = total * LIST_ORDER + hash_caseless(seed, language)
        hidden.usual_languages[0] = mix(seed, total)
    total = total * LIST_ORDER + hash_caseless(seed, span_of(b"en-US"))
    hidden.usual_languages[1] = mix(seed, total * LIST_ORDER + hash_caseless(seed, span_of(b"en")))


cdef void read_fonts(Hidden* hidden, uint64_t seed, Span json) noexcept:
    cdef Span font = take_item(&json)
    hidden.has_only_stock_fonts = True
    while font.data != NULL:
        if slot_of(family_of(font))[0]:
            hidden.stock_fonts |= 1ULL << (hash_bytes(seed, font.data, font.size) >> 58)
        else:
            hidden.has_only_stock_fonts = False
        font = take_item(&json)


cdef void find_hidden(Signals* signals, uint64_t seed, Span languages, Span fonts) noexcept:
    """The lists are JSON."""
    if signals.engine == BLINK and signals.ordinal[at.languages]:
        read_languages(&signals.hidden, seed, languages, signals.ordinal[at.languages])
    elif signals.engine == GECKO and signals.value[at.fonts]:
        read_fonts(&signals.hidden, seed, fonts)


cdef int load() except -1:
    cdef uint64_t family
    if len(STOCK_FAMILIES) >= SLOTS:
        raise ImportError(f"there is room for {SLOTS - 1} stock families of fonts")
    for name in STOCK_FAMILIES:
        family = family_of(span_of(name.encode()))
        slot_of(family)[0] = family
    return 0


load()
