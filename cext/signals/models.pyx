"""The model of a phone, as its user agent names it. `comment` is the first one, and `rest` is all that follows it."""

from libc.stdint cimport uint8_t
from libc.string cimport memchr, strlen

from ..base.buffer cimport Span
from ..base.text cimport after, contains, equals, is_digit, is_letter, starts_with, trimmed

cdef extern from "<strings.h>":
    int strncasecmp(const char* first, const char* second, size_t size)

cdef Span NOTHING = Span(NULL, 0)


cdef const uint8_t* end_of_comment(Span text) noexcept:
    """`text` follows a "(". Models such as "moto g(8)" have brackets of their own. NULL if the comment never ends."""
    cdef Py_ssize_t i, depth = 1
    for i in range(text.size):
        depth += (text.data[i] == c"(") - (text.data[i] == c")")
        if depth == 0:
            return text.data + i
    return NULL


cdef Span before(Span text, const char* part) noexcept:
    """What precedes the first `part`; all of the text if there is none."""
    cdef Span rest = after(text, part)
    return text if rest.data == NULL else Span(text.data, text.size - rest.size - strlen(part))


cdef Span take_field(Span* fields) noexcept:
    cdef const uint8_t* stop = <const uint8_t*>memchr(fields.data, c";", fields.size) if fields.size else NULL
    cdef Span field = fields[0] if stop == NULL else Span(fields.data, stop - fields.data)
    fields[0] = NOTHING if stop == NULL else Span(stop + 1, fields.size - field.size - 1)
    return trimmed(field)


cdef bint is_locale(Span field) noexcept:
    """Such as en, pt-br, EN-US, es-419, fil_PH or zh-Hans-CN, but no model such as LM-G820, ANE-LX1 or SH-01."""
    cdef Py_ssize_t size = 0, letters = 0, digits = 0
    cdef bint is_lower = True
    cdef uint8_t byte
    while size < field.size and is_letter(field.data[size]):
        is_lower &= field.data[size] >= c"a"
        size += 1
    if size not in (2, 3) or size == field.size:
        return size in (2, 3) and is_lower
    if field.data[size] not in b"-_":
        return False
    for byte in field.data[size + 1:field.size]:
        if byte in b"-_.@":
            break
        letters += is_letter(byte)
        digits += is_digit(byte)
    if is_lower:
        return digits == 0 or letters == 0 and digits == 3
    return size == 2 and letters == 2 and field.size == 5


cdef bint is_filler(Span field) noexcept:
    """What browsers put among the fields after "Android". Chromium says "K" in place of a model."""
    return (
        field.size <= 1
        or equals(field, "wv") or equals(field, "Mobile") or equals(field, "Tablet") or equals(field, "TV")
        or equals(field, "Linux") or equals(field, "arm") or equals(field, "arm_64")
        or starts_with(field, "rv:") or starts_with(field, "Build/") or starts_with(field, "Android")
        or starts_with(field, "HarmonyOS") or starts_with(field, "HMSCore") or starts_with(field, "GMSCore")
        or is_locale(field)
    )


cdef Span model_in_comment(Span comment) noexcept:
    """The field with the build's name, or else the first that can be a model."""
    cdef Span field, name, model = NOTHING, fields = after(comment, "Android")
    take_field(&fields)  # the version
    while fields.size:
        field = take_field(&fields)
        name = trimmed(before(field, " Build/"))
        if name.size < field.size:
            return name if name.size > 1 else NOTHING
        if not model.size and not is_filler(field):
            model = before(field, " MIUI/")
    return model


cdef Span next_comment(Span rest) noexcept:
    cdef Span text = after(rest, "(")
    cdef const uint8_t* end = end_of_comment(text)
    return NOTHING if end == NULL else Span(text.data, end - text.data)


cdef Span model_from_app(Span rest) noexcept:
    """Apps append the model to the user agent of their web view, each in its own way."""
    cdef Span fields = after(rest, "FBDV/")  # Facebook and Messenger
    if fields.size:
        return before(take_field(&fields), "]")
    fields = after(rest, "dpi;")  # Instagram and Threads: the screen, the maker, the model
    if fields.size:
        take_field(&fields)
        take_field(&fields)
        return take_field(&fields)
    fields = next_comment(after(rest, "Telegram-Android/"))  # the maker and the model in one field
    if fields.size:
        return after(take_field(&fields), " ")
    while True:
        fields = next_comment(rest)
        if fields.data == NULL:
            return NOTHING
        if starts_with(trimmed(after(fields, ";")), "Android ") and not starts_with(fields, "Linux"):
            return take_field(&fields)  # Snapchat and others: the model, then the system
        if contains(fields, " Build/"):  # as the system's own HTTP client says it
            return model_in_comment(fields)
        rest = Span(fields.data + fields.size, rest.data + rest.size - fields.data - fields.size)


cdef Span android_model(Span comment, Span rest) noexcept:
    """Spelt as client hints spell it. Empty if the user agent does not tell."""
    cdef Span model = model_in_comment(comment)
    if not model.size:
        model = model_from_app(rest)
        if is_filler(model):
            return NOTHING
    if model.size > 8 and strncasecmp(<const char*>model.data, "samsung ", 8) == 0:  # as Samsung Internet has it
        return Span(model.data + 8, model.size - 8)
    return model


cdef Span former_android_model(Span comment) noexcept:
    """What 0.1.0 took for the model, and so what its tokens and profiles hold. This must never change."""
    cdef Span model = before(after(after(comment, "Android"), "; "), " Build/")
    return NOTHING if model.size <= 1 or contains(model, "rv:") else model


cdef Py_ssize_t count_digits(const uint8_t* start, const uint8_t* end) noexcept:
    cdef const uint8_t* here = start
    while here < end and is_digit(here[0]):
        here += 1
    return here - start


cdef Span apple_model(Span rest) noexcept:
    """Safari never tells it. Apps do, anywhere in what they append, as in "iPhone14,2" or "iPad13,18"."""
    cdef const uint8_t* end = rest.data + rest.size
    cdef const uint8_t* here
    cdef Py_ssize_t digits
    while True:
        rest = after(rest, "iP")
        if not rest.size:
            return NOTHING
        if starts_with(rest, "hone") or starts_with(rest, "ad") or starts_with(rest, "od"):
            here = rest.data + (4 if rest.data[0] == c"h" else 2)
            digits = count_digits(here, end)
            here += digits
            if digits and end - here > 1 and here[0] == c"," and is_digit(here[1]):
                here += 1 + count_digits(here + 1, end)
                return Span(rest.data - 2, here - rest.data + 2)


cdef bint is_foldable(Span model) noexcept:
    """By the commonest names. This only widens the search: any phone is known to fold once its screen does."""
    return starts_with(model, "SM-F") or contains(model, "Fold") or contains(model, "razr")
