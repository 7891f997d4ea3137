"""The signals against each other. A contradiction that no honest device shows is tampering; the rest are oddities."""

from libc.math cimport frexp
from libc.stdint cimport uint32_t, uint64_t

from ..base.buffer cimport Span
from ..base.text cimport contains, starts_with
from ..signals.fields cimport (
    ANDROID, BLINK, CHROME_OS, GECKO, IPAD, IPHONE, MAC, OTHER_SYSTEM, WEBKIT, WINDOWS, Signals, at,
)
from .findings cimport bit_of

from .table import Flag

cdef enum:
    MOST_CORES = 768  # two of the largest server processors
    ANY_CORES = 64  # up to here any count occurs: virtual machines are sized freely, and some browsers draw one
    MOST_HANDHELD_CORES = 32
    MOST_MEMORY_GB = 1024
    MOST_TOUCH_POINTS = 256
    MOST_PIXELS = 32768
    MOST_PIXEL_RATIO = 32  # a dense screen at the highest zoom

cdef uint32_t TAMPERING = Flag.TAMPERING, VIRTUAL_MACHINE = Flag.VIRTUAL_MACHINE
cdef uint64_t HEADLESS_USER_AGENT = bit_of("headless_user_agent"), VIRTUAL_GPU = bit_of("virtual_gpu")
cdef uint64_t PLATFORM_MISMATCH = bit_of("platform_mismatch"), ENGINE_MISMATCH = bit_of("engine_mismatch")
cdef uint64_t GPU_MISMATCH = bit_of("gpu_mismatch"), UNUSUAL_GPU = bit_of("unusual_gpu")
cdef uint64_t IMPOSSIBLE_VALUE = bit_of("impossible_value"), UNUSUAL_VALUE = bit_of("unusual_value")
cdef uint64_t UNUSUAL_FONTS = bit_of("unusual_fonts"), UNUSUAL_TOUCH = bit_of("unusual_touch")


cdef Family family_of(System system) noexcept:
    if system == OTHER_SYSTEM:
        return OTHER_FAMILY
    return MICROSOFT if system == WINDOWS else APPLE if system in (MAC, IPHONE, IPAD) else UNIX


cdef Family family_of_platform(Span platform) noexcept:
    if starts_with(platform, "Win"):
        return MICROSOFT
    if starts_with(platform, "Mac") or starts_with(platform, "iP"):
        return APPLE
    return UNIX if starts_with(platform, "Linux") or starts_with(platform, "Android") else OTHER_FAMILY


cdef inline bint has_windows_fonts(Span fonts) noexcept:
    """Office for Mac and Wine bring some of them along, so they speak only where a system lacks its own."""
    return contains(fonts, "Calibri") or contains(fonts, "Segoe UI") or contains(fonts, "Bahnschrift")


cdef inline bint has_apple_fonts(Span fonts) noexcept:
    return contains(fonts, "Menlo") or contains(fonts, "Helvetica Neue") or contains(fonts, "Avenir Next")


cdef inline bint has_linux_fonts(Span fonts) noexcept:
    return contains(fonts, "DejaVu") or contains(fonts, "Liberation") or contains(fonts, "Cantarell")


cdef bint are_foreign(Span fonts, System system) noexcept:
    if system == WINDOWS:
        return not has_windows_fonts(fonts) and (has_apple_fonts(fonts) or has_linux_fonts(fonts))
    if system == ANDROID:
        return contains(fonts, "Menlo") or contains(fonts, "Segoe UI") or contains(fonts, "DejaVu")
    if family_of(system) == APPLE:
        return not has_apple_fonts(fonts) and (has_windows_fonts(fonts) or has_linux_fonts(fonts))
    return False


cdef uint64_t judge_gpu(System system, Span gpu) noexcept:
    """Extensions that hide the real card put a well-known one in its place, often an old Mac's."""
    cdef Family family = family_of(system)
    if contains(gpu, "Direct3D"):  # also on Linux, under Windows or Wine
        return GPU_MISMATCH if family == APPLE or system in (ANDROID, CHROME_OS) else 0
    if contains(gpu, "Metal") or contains(gpu, "Apple"):  # also on Linux, which runs on Macs, and in its WebKit
        return GPU_MISMATCH if system in (WINDOWS, ANDROID, CHROME_OS) else 0
    if contains(gpu, "OpenGL Engine"):
        return UNUSUAL_GPU if system != MAC else 0
    if system == WINDOWS or family == APPLE:
        return UNUSUAL_GPU if contains(gpu, "Mesa") or contains(gpu, "llvmpipe") or contains(gpu, "Mali") else 0
    return 0


cdef bint is_virtual(Span gpu) noexcept:
    """A renderer in software is not among these: a remote desktop or a broken driver gives one too."""
    return (
        contains(gpu, "VMware") and not contains(gpu, "llvmpipe")  # which names VMware as its author
        or contains(gpu, "SVGA3D") or contains(gpu, "VirtualBox") or contains(gpu, "Parallels")
        or contains(gpu, "Hyper-V") or contains(gpu, "QEMU") or contains(gpu, "Paravirtual")
        or contains(gpu, "Android Emulator") or contains(gpu, "Red Hat")
    )


cdef bint is_other_engine(const Signals* signals, Span gpu) noexcept:
    """Only Chromium tells its memory."""
    if signals.engine == BLINK or not signals.ordinal[at.memory_gb] or signals.posing:
        return False
    if signals.engine == WEBKIT and family_of(signals.system) == APPLE:
        return starts_with(gpu, "ANGLE")
    return signals.engine == GECKO


cdef inline bint is_count(float number, int least, int most) noexcept:
    return least <= number <= most and number == <int>number


cdef uint64_t judge_cores(const Signals* signals) noexcept:
    cdef int cores = signals.ordinal[at.cores]
    if not signals.value[at.cores]:
        return 0
    if not is_count(signals.number[at.cores], 1, MOST_CORES) or cores > ANY_CORES and cores % 2:
        return IMPOSSIBLE_VALUE
    if cores > ANY_CORES and cores % 8 or cores > MOST_HANDHELD_CORES and signals.system == ANDROID:
        return UNUSUAL_VALUE
    return 0


cdef uint64_t judge_memory(const Signals* signals) noexcept:
    """Browsers round it to a power of two. A few tell the true size, which may be three times one."""
    cdef double memory_gb = signals.number[at.memory_gb]
    cdef int exponent
    cdef double fraction = frexp(memory_gb, &exponent)
    if not signals.value[at.memory_gb] or fraction == 0.5 and memory_gb <= MOST_MEMORY_GB:
        return 0
    return UNUSUAL_VALUE if fraction in (0, 0.75) and memory_gb <= MOST_MEMORY_GB else IMPOSSIBLE_VALUE


cdef bint is_possible_screen(const Signals* signals) noexcept:
    """What is unknown reads as 0, and so does the screen of a hidden web view."""
    cdef const float* number = &signals.number[0]
    return (
        is_count(number[at.touch_points], 0, MOST_TOUCH_POINTS)
        and 0 <= number[at.screen_width] <= MOST_PIXELS
        and 0 <= number[at.screen_height] <= MOST_PIXELS
        and 0 <= number[at.pixel_ratio] <= MOST_PIXEL_RATIO
        and number[at.color_depth] in (0, 1, 4, 8, 12, 15, 16, 18, 24, 30, 32, 36, 48, 64)
    )


cdef uint64_t judge_system(Normalizer normalizer, Span gpu) noexcept:
    cdef const Signals* signals = &normalizer.signals
    cdef Family family = family_of_platform(normalizer.text(at.platform))
    cdef bint is_foreign = family != OTHER_FAMILY and family != family_of(signals.system)
    cdef bint has_no_touch = signals.value[at.touch_points] and not signals.ordinal[at.touch_points]
    if signals.masked and signals.engine == GECKO or signals.posing:
        return 0
    return (
        PLATFORM_MISMATCH * is_foreign
        | judge_gpu(signals.system, gpu)
        | UNUSUAL_FONTS * are_foreign(normalizer.text(at.fonts), signals.system)
        | UNUSUAL_TOUCH * (has_no_touch and signals.system in (ANDROID, IPHONE, IPAD))
    )


cdef void judge_signals(Normalizer normalizer) noexcept:
    cdef const Signals* signals = &normalizer.signals
    cdef Span gpu = normalizer.text(at.gpu_renderer)
    cdef uint64_t found = judge_cores(signals) | judge_memory(signals)
    found |= IMPOSSIBLE_VALUE * (not is_possible_screen(signals))
    found |= HEADLESS_USER_AGENT * signals.headless | ENGINE_MISMATCH * is_other_engine(signals, gpu)
    if signals.system != OTHER_SYSTEM:
        normalizer.result.measured |= TAMPERING
        found |= judge_system(normalizer, gpu)
    if signals.value[at.gpu_renderer]:
        normalizer.result.measured |= VIRTUAL_MACHINE
        found |= VIRTUAL_GPU * is_virtual(gpu)
    normalizer.result.found |= found
