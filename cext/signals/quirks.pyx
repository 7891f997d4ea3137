"""What browsers really do to their signals, and how to see through it."""

from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.string cimport memchr, memset

from ..base.buffer cimport Span, span_of
from ..base.digest cimport hash_bytes, mix
from ..base.limits cimport MAX_STRING_BYTES
from ..base.text cimport after, contains, equals, is_digit, is_letter, trimmed
from .fields cimport (
    ANDROID, ANDROID_CLASS, BLINK, CASELESS, CHROME_OS, GECKO, GPU, IPAD, IPHONE, LINUX, MAC, MAC_CLASS, OTHER_SYSTEM,
    PC_CLASS, SAFARI_CLASS, TIMEZONE, UNIFORM_CLASS, USER_AGENT, VERSION, WEBKIT, WINDOWS, DeviceClass, Signals, System,
    at, definitions,
)

# Browsers move to a zone's current name at different releases.
cdef tuple RENAMED_ZONES = (
    (b"Africa/Asmera", b"Africa/Asmara"),
    (b"America/Buenos_Aires", b"America/Argentina/Buenos_Aires"),
    (b"America/Cordoba", b"America/Argentina/Cordoba"),
    (b"America/Godthab", b"America/Nuuk"),
    (b"America/Indianapolis", b"America/Indiana/Indianapolis"),
    (b"America/Louisville", b"America/Kentucky/Louisville"),
    (b"Asia/Calcutta", b"Asia/Kolkata"),
    (b"Asia/Katmandu", b"Asia/Kathmandu"),
    (b"Asia/Rangoon", b"Asia/Yangon"),
    (b"Asia/Saigon", b"Asia/Ho_Chi_Minh"),
    (b"Atlantic/Faeroe", b"Atlantic/Faroe"),
    (b"Etc/UTC", b"UTC"),
    (b"Europe/Kiev", b"Europe/Kyiv"),
)

cdef uint8_t[MAX_STRING_BYTES] scratch


cdef uint64_t hash_caseless(uint64_t seed, Span text) noexcept:
    cdef Py_ssize_t i
    text = trimmed(text)
    for i in range(text.size):
        scratch[i] = text.data[i] | 0x20 if is_letter(text.data[i]) else text.data[i]
    return hash_bytes(seed, scratch, text.size)


cdef uint16_t read_version(Span text) noexcept:
    cdef unsigned[3] parts = [0, 0, 0]
    cdef int part = 0
    cdef Py_ssize_t i
    for i in range(text.size):
        if is_digit(text.data[i]):
            parts[part] = parts[part] * 10 + text.data[i] - c"0"
        elif text.data[i] in b"._" and part < 2:
            part += 1
        else:
            break
    return (parts[0] & 511) << MAJOR_SHIFT | min(parts[1], 15) << 3 | min(parts[2], 7)


cdef uint64_t hash_gpu(Signals* signals, uint64_t seed, Span text) noexcept:
    """Keeps the letters and whole numbers. Dotted numbers are the versions of drivers."""
    cdef Py_ssize_t start, size = 0, i = 0
    cdef bint dotted
    while i < text.size:
        start, dotted = size, False
        while i < text.size and (is_digit(text.data[i]) or text.data[i] == c"."):
            dotted |= text.data[i] == c"."
            scratch[size] = text.data[i]
            size += 1
            i += 1
        if dotted:
            size = start
        if i < text.size and (is_letter(text.data[i]) or text.data[i] >= 0x80):
            scratch[size] = text.data[i] | 0x20
            size += 1
        i += 1
    cdef Span name = Span(&scratch[0], size)
    if equals(name, "mozilla"):  # Firefox with resistFingerprinting
        signals.masked = True
        return 0
    if equals(name, "brave") or equals(name, "webkit") or equals(name, "webkitwebgl"):
        return 0
    return hash_bytes(seed, scratch, size)


cdef Span current_zone(Span zone) noexcept:
    for names in RENAMED_ZONES:
        if equals(zone, <bytes>(<tuple>names)[0]):
            return span_of(<bytes>(<tuple>names)[1])
    return zone


cdef uint64_t hash_string(Signals* signals, int signal, uint64_t seed, Span text) noexcept:
    """The value of a string signal under its rule; 0 if it says nothing."""
    cdef int rule = definitions[signal].rule
    text = trimmed(text)
    if text.size == 0 or rule == USER_AGENT:  # settle_hardware reads the user agent, once its company is known
        return 0
    if rule == CASELESS:
        return hash_caseless(seed, text)
    if rule == GPU:
        return hash_gpu(signals, seed, text)
    if rule == VERSION:
        signals.ordinal[signal] = read_version(text)
        return mix(seed, signals.ordinal[signal]) if signals.ordinal[signal] else 0
    if rule == TIMEZONE:
        text = current_zone(text)
    return hash_bytes(seed, text.data, text.size)


cdef void read_product(Signals* signals, Span name, Span version) noexcept:
    if equals(name, "Chrome") or equals(name, "HeadlessChrome"):
        signals.engine = BLINK
        signals.headless = name.data[0] == c"H"
    elif equals(name, "Firefox"):
        signals.engine = GECKO
    elif equals(name, "CriOS") or equals(name, "FxiOS") or equals(name, "Version") and not signals.engine:
        signals.engine = WEBKIT
    else:
        signals.samsung |= equals(name, "SamsungBrowser")
        return
    signals.ordinal[at.user_agent] = read_version(version)


cdef Span read_user_agent(Signals* signals, uint64_t seed, Span text) noexcept:
    """Names the browser by its products without their versions. Returns the first comment: the system."""
    cdef const uint8_t* here = text.data
    cdef const uint8_t* end = text.data + text.size
    cdef const uint8_t* start
    cdef Span name, system = Span(NULL, 0)
    signals.browser = seed
    while here < end:
        start = here
        if here[0] == c"(" or here[0] == c"[":
            here = <const uint8_t*>memchr(here, c")" if here[0] == c"(" else c"]", end - here)
            if here == NULL:
                here = end
            if system.data == NULL:
                system = Span(start + 1, here - start - 1)
            continue
        while here < end and is_letter(here[0]):
            here += 1
        name = Span(start, here - start)
        if name.size and not equals(name, "Mobile"):  # "Mobile" goes when a phone asks for the desktop site
            signals.browser = hash_bytes(signals.browser, name.data, name.size)
            if here < end:
                read_product(signals, name, Span(here + 1, end - here - 1))
        while here < end and here[0] != c" ":
            here += 1
        if here < end:
            here += 1
    return system


cdef System find_system(const Signals* signals, Span comment, Span platform) noexcept:
    """Phones and tablets that ask for desktop sites claim to be a Mac or a Linux PC."""
    cdef bint touch = signals.ordinal[at.touch_points] > 1
    if contains(comment, "Windows"):
        return WINDOWS
    if contains(comment, "Android"):
        return ANDROID
    if contains(comment, "iPhone") or equals(platform, "iPhone"):
        return IPHONE
    if contains(comment, "iPad"):
        return IPAD
    if contains(comment, "Macintosh"):
        return IPAD if touch and signals.engine == WEBKIT else MAC
    if contains(comment, "CrOS"):
        return CHROME_OS
    if contains(comment, "Linux"):
        return ANDROID if touch and (signals.value[at.model] or contains(platform, " a")) else LINUX
    return OTHER_SYSTEM


cdef Claim claim_of(Span user_agent) noexcept:
    """What a user agent says by itself, with no signal beside it."""
    cdef Signals signals
    memset(&signals, 0, sizeof(Signals))
    cdef Span comment = read_user_agent(&signals, 0, user_agent)
    cdef System system = find_system(&signals, comment, Span(NULL, 0))
    return Claim(system, signals.engine, signals.ordinal[at.user_agent] >> MAJOR_SHIFT)


cdef uint64_t android_model(uint64_t seed, Span comment) noexcept:
    """Web views and older browsers name the model here. Chrome says "K", and Firefox "Mobile"."""
    cdef Span model = after(after(comment, "Android"), "; ")
    cdef Span rest = after(model, " Build/")
    if rest.data != NULL:
        model.size -= rest.size + 7
    if model.size <= 1 or contains(model, "rv:"):
        return 0
    return hash_caseless(seed, model)


cdef DeviceClass classify(const Signals* signals) noexcept:
    if signals.masked or signals.system in (IPHONE, IPAD, OTHER_SYSTEM):
        return UNIFORM_CLASS
    if signals.system == ANDROID:
        return ANDROID_CLASS
    if signals.system == MAC:
        return SAFARI_CLASS if signals.engine == WEBKIT else MAC_CLASS
    return PC_CLASS


cdef inline void coarsen(Signals* signals, uint64_t seed, int signal, int step) noexcept:
    if signals.value[signal]:
        signals.value[signal] = mix(seed, step)


cdef void settle_hardware(Signals* signals, uint64_t seed, Span user_agent, Span platform) noexcept:
    cdef Span comment = read_user_agent(signals, seed, user_agent)
    signals.system = find_system(signals, comment, platform)
    if signals.system in (IPHONE, IPAD, ANDROID):  # both change with "request desktop site"
        signals.value[at.platform] = signals.value[at.architecture] = 0
    if signals.system == ANDROID and not signals.value[at.model]:
        signals.value[at.model] = android_model(seed, comment)
    if signals.ordinal[at.brave]:  # Brave draws these afresh for each site and session
        signals.browser = mix(signals.browser, 1)
        signals.value[at.cores] = signals.value[at.memory_gb] = 0
    if signals.engine == GECKO:  # a private window rounds these, so round them always
        coarsen(signals, seed, at.cores, 8 if signals.ordinal[at.cores] >= 8 else 4)
        coarsen(signals, seed, at.touch_points, min(signals.ordinal[at.touch_points], 2))
    signals.value[at.brave] = 0
    if user_agent.size:
        signals.value[at.user_agent] = mix(signals.browser, signals.system)
    signals.device_class = classify(signals)


cdef void settle_rest(Signals* signals) noexcept:
    cdef int width = at.screen_width, height = at.screen_height
    cdef bint brave = signals.ordinal[at.brave]
    if brave or signals.samsung or signals.engine == GECKO:  # each adds noise
        signals.value[at.canvas] = 0
    if brave or signals.samsung:
        signals.value[at.audio] = 0
    if brave:
        signals.value[at.plugins] = signals.value[at.webgl_extensions] = signals.value[at.webgl_parameters] = 0
    if not signals.ordinal[width] or not signals.ordinal[height]:
        signals.value[width] = signals.value[height] = 0
    elif signals.ordinal[width] < signals.ordinal[height]:  # rotating a screen swaps its sides
        signals.value[width], signals.value[height] = signals.value[height], signals.value[width]
        signals.ordinal[width], signals.ordinal[height] = signals.ordinal[height], signals.ordinal[width]
