"""What browsers really do to their signals, and how to see through it."""

from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.string cimport memchr, memset

from ..base.buffer cimport Span, span_of
from ..base.digest cimport hash_bytes, mix
from ..base.limits cimport MAX_STRING_BYTES
from ..base.text cimport after, contains, equals, is_digit, is_letter, starts_with, trimmed
from .fields cimport (
    ANDROID, ANDROID_CLASS, BLINK, CASELESS, CHROME_OS, GECKO, GPU, IPAD, IPHONE, LINUX, MAC, MAC_CLASS, OTHER_SYSTEM,
    PC_CLASS, SAFARI_CLASS, TIMEZONE, UNIFORM_CLASS, USER_AGENT, VERSION, WEBKIT, WINDOWS, DeviceClass, Former, Signals,
    System, at, definitions,
)
from .models cimport android_model, apple_model, end_of_comment, former_android_model, is_foldable

cdef enum:
    FIRST_SAFARI_TO_DRAW_CORES = 26
    NARROWEST_IPAD = 700  # in CSS pixels
    SYSTEM_WITHIN_BYTES = 48  # of a user agent

cdef enum:  # as the ordinals of a GPU's name and of a timezone
    PHONES_GPU = 1
    APPLES_GPU = 2
    UTC = 1
    REYKJAVIK = 2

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


cdef uint64_t hash_gpu(Signals* signals, int signal, uint64_t seed, Span text) noexcept:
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
    if equals(name, "mozilla"):  # any Firefox may give it as the vendor; as the renderer it is resistFingerprinting
        signals.masked |= signal == at.gpu_renderer
        signals.former.masked = True
        return 0
    if equals(name, "brave") or equals(name, "webkit") or equals(name, "webkitwebgl"):
        return 0
    if equals(name, "applegpu"):
        signals.ordinal[signal] = APPLES_GPU
    elif contains(name, "adreno") or contains(name, "mali") or contains(name, "powervr") or contains(name, "maleoon"):
        signals.ordinal[signal] = PHONES_GPU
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
    if text.size == 0 or rule == USER_AGENT:  # settle_hardware reads the user agent, once the other signals are known
        return 0
    if rule == CASELESS:
        return hash_caseless(seed, text)
    if rule == GPU:
        return hash_gpu(signals, signal, seed, text)
    if rule == VERSION:
        signals.ordinal[signal] = read_version(text)
        return mix(seed, signals.ordinal[signal]) if signals.ordinal[signal] else 0
    if rule == TIMEZONE:
        text = current_zone(text)
        signals.ordinal[signal] = UTC if equals(text, "UTC") else REYKJAVIK * equals(text, "Atlantic/Reykjavik")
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


cdef Span read_user_agent(Signals* signals, uint64_t seed, Span text, bint nests) noexcept:
    """Names the browser by its products without their versions. Returns the first comment: the system.

    Unless comments may nest, each ends at the first closing bracket.
    """
    cdef const uint8_t* here = text.data
    cdef const uint8_t* end = text.data + text.size
    cdef const uint8_t* start
    cdef Span name, system = Span(NULL, 0)
    signals.browser = seed
    while here < end:
        start = here
        if here[0] == c"(" or here[0] == c"[":
            here = <const uint8_t*>memchr(here, c")" if here[0] == c"(" else c"]", end - here)
            if nests and here != NULL and start[0] == c"(":
                here = end_of_comment(Span(start + 1, end - start - 1))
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


cdef System find_named_system(const Signals* signals, Span comment, Span platform) noexcept:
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


cdef System find_system(const Signals* signals, Span comment, Span platform) noexcept:
    """HarmonyOS names Windows or Android too, for sites that know nothing else."""
    if contains(comment, "OpenHarmony"):
        return LINUX if starts_with(comment, "PC") else ANDROID
    return find_named_system(signals, comment, platform)


cdef System find_posing(const Signals* signals, Span comment, Span platform) noexcept:
    """An app gives its web view any user agent to get desktop sites, but the platform and the GPU stay a phone's."""
    cdef int gpu = signals.ordinal[at.gpu_renderer]
    if not signals.ordinal[at.touch_points]:
        return OTHER_SYSTEM
    if starts_with(platform, "Linux") or starts_with(platform, "Android"):
        if signals.system == CHROME_OS or contains(comment, "Android") or contains(comment, "OpenHarmony"):
            return OTHER_SYSTEM
        return ANDROID if contains(platform, " a") or gpu == PHONES_GPU or signals.value[at.model] else OTHER_SYSTEM
    if signals.value[at.memory_gb] or signals.value[at.gpu_renderer] and gpu != APPLES_GPU or contains(comment, "iP"):
        return OTHER_SYSTEM
    if equals(platform, "iPhone"):
        return IPHONE
    return IPAD if equals(platform, "iPad") or equals(platform, "MacIntel") else OTHER_SYSTEM


cdef Claim claim_of(Span user_agent) noexcept:
    """What a user agent says by itself, with no signal beside it."""
    cdef Signals signals
    memset(&signals, 0, sizeof(Signals))
    cdef Span comment = read_user_agent(&signals, 0, user_agent, False)
    cdef System system = find_system(&signals, comment, Span(NULL, 0))
    return Claim(system, signals.engine, signals.ordinal[at.user_agent] >> MAJOR_SHIFT)


cdef DeviceClass classify(const Signals* signals) noexcept:
    cdef System system = signals.posing or signals.system
    if signals.masked or system in (IPHONE, IPAD, OTHER_SYSTEM):
        return UNIFORM_CLASS
    if system == ANDROID:
        return ANDROID_CLASS
    if system == MAC:
        return SAFARI_CLASS if signals.engine == WEBKIT else MAC_CLASS
    return PC_CLASS


cdef inline void coarsen(Signals* signals, uint64_t seed, int signal, int step) noexcept:
    if signals.value[signal]:
        signals.value[signal] = mix(seed, step)


cdef inline uint64_t hash_model(uint64_t seed, Span model) noexcept:
    return hash_caseless(seed, model) if model.size else 0


cdef inline Span what_follows(Span comment, Span user_agent) noexcept:
    cdef const uint8_t* start = comment.data + comment.size
    return Span(start, user_agent.data + user_agent.size - start) if comment.data != NULL else user_agent


cdef void settle_android(Signals* signals, uint64_t seed, Span user_agent, Span comment, Span model) noexcept:
    """Client hints come first. Web views and browsers without them name the model in the user agent."""
    if not signals.value[at.model]:
        signals.former.model = hash_model(seed, former_android_model(comment))
    if contains(comment, "(") or contains(after(what_follows(comment, user_agent), "("), "("):  # not Chrome's own
        comment = read_user_agent(signals, seed, user_agent, True)
    if not signals.value[at.model]:
        model = android_model(comment, what_follows(comment, user_agent))
        signals.value[at.model] = hash_model(seed, model)
    signals.foldable = is_foldable(model)


cdef void settle_apple(Signals* signals, uint64_t seed, Span rest) noexcept:
    """Safari tells 4 or 8 cores, or any number up to 64 where it protects against fingerprinting."""
    cdef int version = signals.ordinal[at.user_agent] >> MAJOR_SHIFT
    if not signals.value[at.model]:
        signals.value[at.model] = hash_model(seed, apple_model(rest))
    signals.draws_cores = not 0 < version < FIRST_SAFARI_TO_DRAW_CORES
    if signals.draws_cores and signals.value[at.cores] and signals.ordinal[at.cores] not in (4, 8):
        signals.value[at.cores] = mix(seed, 4000 if signals.system == IPHONE else 8000)  # numbers are in thousandths


cdef inline uint64_t name_browser(const Signals* signals, uint64_t products) noexcept:
    return mix(products, 1) if signals.ordinal[at.brave] else products


cdef void settle_hardware(Signals* signals, uint64_t seed, Span user_agent, Span platform, Span model) noexcept:
    cdef Span comment = read_user_agent(signals, seed, user_agent, False)
    cdef uint64_t former_products = signals.browser
    cdef System former_system = find_named_system(signals, comment, platform)
    cdef Former* former = &signals.former
    signals.masked |= former.masked and not signals.value[at.gpu_renderer]
    signals.system = find_system(signals, comment, platform)
    signals.posing = find_posing(signals, comment, platform)
    if signals.system in (IPHONE, IPAD, ANDROID):  # both change with "request desktop site"
        signals.value[at.platform] = signals.value[at.architecture] = 0
    if signals.ordinal[at.brave]:  # Brave draws these afresh for each site and session
        signals.value[at.cores] = signals.value[at.memory_gb] = 0
    if signals.engine == GECKO:  # a private window rounds these, so round them always
        coarsen(signals, seed, at.cores, 8 if signals.ordinal[at.cores] >= 8 else 4)
        coarsen(signals, seed, at.touch_points, min(signals.ordinal[at.touch_points], 2))
    signals.value[at.brave] = 0
    former.model, former.cores = signals.value[at.model], signals.value[at.cores]
    if signals.system == ANDROID:
        settle_android(signals, seed, user_agent, comment, model)
    elif signals.system in (IPHONE, IPAD, MAC) and signals.engine not in (BLINK, GECKO):
        settle_apple(signals, seed, what_follows(comment, user_agent))
    signals.browser = name_browser(signals, signals.browser)
    if user_agent.size:
        signals.value[at.user_agent] = mix(signals.browser, signals.system)
        former.user_agent = mix(name_browser(signals, former_products), former_system)
    former.differs = (
        former.user_agent != signals.value[at.user_agent]
        or former.model != signals.value[at.model]
        or former.masked != signals.masked
        or former.cores != signals.value[at.cores]
    )
    signals.device_class = classify(signals)


cdef bint resists_without_webgl(const Signals* signals) noexcept:
    """As LibreWolf and Tor Browser do. Its timezone is Iceland's; older releases say UTC, and spoil drawings."""
    cdef int zone = signals.ordinal[at.timezone]
    if signals.engine != GECKO or signals.value[at.gpu_renderer]:
        return False
    return zone == REYKJAVIK or zone == UTC and not signals.value[at.canvas]


cdef void settle_rest(Signals* signals) noexcept:
    cdef int width = at.screen_width, height = at.screen_height
    cdef bint brave = signals.ordinal[at.brave]
    if resists_without_webgl(signals):
        signals.masked, signals.device_class = True, UNIFORM_CLASS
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


cdef Span model_in_disguise(const Signals* signals, Span user_agent, Span platform, Span gpu) noexcept:
    """For a touch screen with no model. A phone or tablet that claims to be a computer gets its system's vaguest."""
    cdef Span claim = Span(user_agent.data, min(user_agent.size, SYSTEM_WITHIN_BYTES))
    if signals.system in (IPHONE, IPAD, MAC) and not starts_with(platform, "Linux"):
        if signals.engine in (BLINK, GECKO) or not contains(claim, "Macintosh"):
            return Span(NULL, 0)
        if signals.system == IPHONE or 0 < signals.ordinal[at.screen_height] < NARROWEST_IPAD:
            return span_of(b"iPhone")
        return span_of(b"iPad")
    if signals.system == CHROME_OS or contains(claim, "Android") or not starts_with(platform, "Linux"):
        return Span(NULL, 0)
    if contains(gpu, "Mesa") or contains(gpu, "Panfrost") or contains(gpu, "V3D"):  # drivers of Linux proper
        return Span(NULL, 0)
    return span_of(b"K") if signals.posing == ANDROID else Span(NULL, 0)
