from libc.stdint cimport uint8_t, uint16_t, uint64_t

from ..base.buffer cimport Span
from ..base.limits cimport MAX_PROBES, MAX_SIGNALS
from ..events.result cimport Text

# These three mirror table.py.
cdef enum Tier:
    HARDWARE, SOFTWARE, ENVIRONMENT, TIERS

cdef enum Type:
    STRING, NUMBER, BOOLEAN, SET, LIST

cdef enum Rule:
    EXACT, CASELESS, USER_AGENT, VERSION, GPU, TIMEZONE

# A field is whatever a record can name: the signals, then the context, then the probes.
cdef enum:
    LINKED_ID = MAX_SIGNALS
    TAGS = MAX_SIGNALS + 1
    URL = MAX_SIGNALS + 2
    FIRST_PROBE = MAX_SIGNALS + 3
    FIELDS = MAX_SIGNALS + 3 + MAX_PROBES

cdef enum System:
    OTHER_SYSTEM, WINDOWS, MAC, LINUX, CHROME_OS, ANDROID, IPHONE, IPAD

cdef enum Engine:
    OTHER_ENGINE, BLINK, GECKO, WEBKIT

# Devices whose signals say about as much as each other's. Each class has its own weights.
cdef enum DeviceClass:
    PC_CLASS, MAC_CLASS, SAFARI_CLASS, ANDROID_CLASS, UNIFORM_CLASS, DEVICE_CLASSES

cdef struct Definition:
    Type type
    Tier tier
    Rule rule

# The position in the table of each signal that the code names.
cdef struct Positions:
    int user_agent, brave, platform, architecture, model, gpu_vendor, gpu_renderer, cores, memory_gb, touch_points
    int os_version, canvas, audio, fonts, plugins, font_metrics, webgl_extensions, webgl_parameters, pdf_viewer
    int timezone, languages, locale, screen_width, screen_height, screen_frame, pixel_ratio, color_depth, dark_mode

cdef enum:
    LANGUAGE_GUESSES = 2

# How 0.1.0 read a user agent, where that differs from today's reading. What it stored holds these values.
cdef struct Former:
    bint differs
    bint masked  # by the GPU's vendor too
    uint64_t user_agent, model, cores

# What private windows hide, as far as one visit shows it. All is 0 in a browser that does not hide it.
cdef struct Hidden:
    uint64_t first_language  # the value that the languages would have if there were only the first
    uint64_t[LANGUAGE_GUESSES] usual_languages  # of a visit with one language: what the whole list most often is
    uint64_t stock_fonts  # the sketch's bit of each font that comes with some system
    bint has_only_stock_fonts

cdef struct Signals:
    uint64_t[MAX_SIGNALS] value  # a hash keyed by the site; 0 is unknown
    uint16_t[MAX_SIGNALS] ordinal  # a number or version in a form that can be compared for size
    float[MAX_SIGNALS] number  # a number as it was sent
    Text[FIRST_PROBE] text  # a string as it was sent; also the JSON of the fonts and the languages
    uint64_t font_sketch  # each font flips one bit, so similar sets have similar sketches
    uint64_t browser  # a hash of the user agent's product names
    Former former
    Hidden hidden
    System system
    Engine engine
    DeviceClass device_class
    bint samsung
    bint foldable
    bint draws_cores  # the count of cores may be random, so it only sorts the visitor into buckets
    bint headless
    bint masked  # Firefox's resistFingerprinting
    bint patched  # a script answers in the browser's place
    System posing  # the true system of a phone or tablet whose user agent names another

# A bit per probe.
cdef struct Probes:
    uint64_t answered
    uint64_t affirmed

cdef Positions at
cdef uint64_t LIST_ORDER  # before each item is added to a list's total, the total is multiplied by this
cdef Definition[MAX_SIGNALS] definitions
cdef int signal_count
cdef uint8_t[TIERS + 1] tier_size
cdef uint8_t[TIERS][MAX_SIGNALS] tier_members

cdef int find_field(Span name) noexcept
cdef str field_name(int field)


cdef inline bint is_handheld(DeviceClass device_class) noexcept:
    return device_class == ANDROID_CLASS or device_class == UNIFORM_CLASS
