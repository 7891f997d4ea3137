"""What the browser answered to the probes.

An answer that gives a browser away always counts. Answers that clear it count only if the request is complete.
"""

from libc.stdint cimport uint32_t, uint64_t

from ..base.bits cimport lowest_bit, popcount
from ..base.limits cimport MAX_PROBES
from ..base.text cimport contains
from ..signals.fields cimport ANDROID, BLINK, GECKO, IPAD, IPHONE, LINUX, WEBKIT, WINDOWS, Signals, at
from ..signals.quirks cimport MAJOR_SHIFT
from .findings cimport bit_of

from ..signals.table import PROBES, Asked
from .table import Flag

cdef enum:
    HEADLESS_WIDTH = 800  # of the screen that Chromium makes up when it has none
    HEADLESS_HEIGHT = 600
    FIRST_WITH_WEBDRIVER = 89

# The bit of each probe in `Probes`.
cdef struct Bits:
    uint64_t webdriver, blink, gecko, webkit, patched_webdriver, patched_details, driver_globals, no_pointer
    uint64_t fills_screen, exceeds_screen, blank_hints, canvas_noise, audio_noise, private_window
    uint64_t deep_probes, console_watched, patched_frames, no_scrollbars, worker_system, worker_details
    uint64_t pointer_jumps, computed_path, jittery_path, no_pressure, scripted_steps
    uint64_t instant_keys, unshifted_keys, keyless_text

cdef Bits probe = {each.name: 1 << position for position, each in enumerate(PROBES)}
cdef uint64_t ENGINES = probe.blink | probe.gecko | probe.webkit
cdef uint64_t NOISE = probe.canvas_noise | probe.audio_noise
# One honest cause, such as a screen reader or a password manager, can show all the signs of one kind.
cdef uint64_t SIGNS_OF_MOVING = probe.pointer_jumps | probe.computed_path | probe.jittery_path | probe.scripted_steps
cdef uint64_t SIGNS_OF_TYPING = probe.instant_keys | probe.unshifted_keys | probe.keyless_text
# No page, frame or setting keeps the agent from answering these.
cdef uint64_t REQUIRED = (
    ENGINES | probe.patched_webdriver | probe.patched_details | probe.driver_globals | probe.no_pointer
    | probe.exceeds_screen
)

cdef uint32_t CLEARED_BY_PROBES = Flag.BAD_BOT | Flag.ANTI_DETECT_BROWSER
cdef uint32_t INCOGNITO = Flag.INCOGNITO, PRIVACY_SETTINGS = Flag.PRIVACY_SETTINGS
cdef uint32_t DEVELOPER_TOOLS = Flag.DEVELOPER_TOOLS

cdef uint64_t UNVERIFIED_CLIENT = bit_of("unverified_client"), WEBDRIVER = bit_of("webdriver")
cdef uint64_t DRIVER_TRACES = bit_of("driver_traces"), HEADLESS_BROWSER = bit_of("headless_browser")
cdef uint64_t EMULATED_SCREEN = bit_of("emulated_screen"), HIDDEN_AUTOMATION = bit_of("hidden_automation")
cdef uint64_t ENGINE_MISMATCH = bit_of("engine_mismatch"), WORKER_MISMATCH = bit_of("worker_mismatch")
cdef uint64_t PATCHED_BROWSER = bit_of("patched_browser"), PRIVATE_WINDOW = bit_of("private_window")
cdef uint64_t FINGERPRINT_PROTECTION = bit_of("fingerprint_protection"), OPEN_CONSOLE = bit_of("developer_tools")
cdef uint64_t AUTOMATED_INPUT = bit_of("automated_input")
cdef uint64_t[MAX_PROBES] finding_of_sign
for position, each in enumerate(PROBES):
    finding_of_sign[position] = bit_of(each.name) if each.asked is Asked.WATCHING else 0


cdef bint is_complete(Normalizer normalizer) noexcept:
    """Whether the request has all that the agent always sends, and names one engine."""
    cdef const Signals* signals = &normalizer.signals
    cdef uint64_t answered = normalizer.probes.answered, affirmed = normalizer.probes.affirmed
    return (
        answered & REQUIRED == REQUIRED
        and popcount(affirmed & ENGINES) == 1
        and (answered & probe.webdriver or affirmed & probe.patched_webdriver)
        and signals.value[at.user_agent] != 0
        and signals.text[at.platform].size > 0
        and signals.value[at.touch_points] != 0
        and signals.value[at.pixel_ratio] != 0
        and signals.value[at.languages] != 0
    )


cdef bint is_other_engine(Normalizer normalizer) noexcept:
    """Browsers for phones name any engine when they ask for desktop sites, and on an iPhone all are WebKit."""
    cdef const Signals* signals = &normalizer.signals
    cdef uint64_t engine = normalizer.probes.affirmed & ENGINES
    cdef uint64_t claimed = (
        probe.blink if signals.engine == BLINK
        else probe.gecko if signals.engine == GECKO
        else probe.webkit if signals.engine == WEBKIT
        else ENGINES
    )
    if engine and signals.posing in (IPHONE, IPAD):
        return not engine & (probe.webkit | claimed)
    if not engine or engine & claimed or signals.posing:
        return False
    if engine == probe.webkit:  # WebKitGTK also poses as others to some sites
        return not signals.ordinal[at.touch_points] and signals.system != LINUX
    return not (engine == probe.blink and signals.engine == WEBKIT and signals.system == ANDROID)  # old web views


cdef uint64_t judge_window(Normalizer normalizer) noexcept:
    """For Chromium on a desktop. A remote desktop lacks both a pointer and a GPU, so those are one sign."""
    cdef const Signals* signals = &normalizer.signals
    cdef uint64_t affirmed = normalizer.probes.affirmed
    cdef bint fills_screen = affirmed & probe.fills_screen and not signals.ordinal[at.brave]  # Brave hides the screen
    cdef bint has_stock_screen = (
        signals.ordinal[at.screen_width] == HEADLESS_WIDTH and signals.ordinal[at.screen_height] == HEADLESS_HEIGHT
    )
    if not fills_screen and not has_stock_screen:
        return 0
    cdef uint64_t found = EMULATED_SCREEN if fills_screen and affirmed & probe.exceeds_screen else 0
    cdef bint has_no_devices = affirmed & probe.no_pointer or contains(normalizer.text(at.gpu_renderer), "SwiftShader")
    cdef uint64_t signs = probe.blank_hints | (probe.no_scrollbars if signals.system in (WINDOWS, LINUX) else 0)
    return found | HEADLESS_BROWSER * (popcount(affirmed & signs) + has_no_devices > 1)


cdef bint predates_webdriver(Normalizer normalizer) noexcept:
    """Chromium before 89 has the property only while it is driven. Nor has it what came in 94 and in 98."""
    cdef const Signals* signals = &normalizer.signals
    cdef uint64_t later = probe.webdriver | probe.blank_hints
    return (
        normalizer.probes.affirmed & probe.blink
        and not normalizer.probes.answered & later
        and not signals.value[at.pdf_viewer]
        and (signals.posing or signals.ordinal[at.user_agent] >> MAJOR_SHIFT < FIRST_WITH_WEBDRIVER)
    )


cdef uint64_t judge_disguise(Normalizer normalizer) noexcept:
    cdef uint64_t affirmed = normalizer.probes.affirmed
    cdef uint64_t found = ENGINE_MISMATCH * is_other_engine(normalizer)
    if affirmed & probe.patched_frames or affirmed & probe.patched_webdriver and not predates_webdriver(normalizer):
        found |= HIDDEN_AUTOMATION
    if affirmed & probe.worker_system and not normalizer.signals.posing:
        found |= WORKER_MISMATCH
    # Safari and Brave draw some details at random, and phones change theirs for desktop sites.
    if affirmed & probe.patched_details or (
        affirmed & probe.worker_details
        and not (affirmed & probe.webkit or normalizer.signals.ordinal[at.brave])
        and ANDROID not in (normalizer.signals.system, normalizer.signals.posing)
    ):
        found |= PATCHED_BROWSER
    return found


cdef bint is_protected(const Signals* signals, uint64_t affirmed) noexcept:
    """Firefox adds noise to drawings for everyone, and Samsung's browser to sounds too, so there it is no setting."""
    if affirmed & probe.gecko:
        return signals.masked or affirmed & probe.audio_noise
    return affirmed & NOISE and not signals.samsung


cdef uint64_t judge_input(uint64_t affirmed) noexcept:
    """It takes signs of two kinds. A hand that shakes may type on a keyboard on the screen, so those two do not do."""
    cdef uint64_t found = AUTOMATED_INPUT, left = affirmed & (SIGNS_OF_MOVING | SIGNS_OF_TYPING | probe.no_pressure)
    cdef uint64_t moving = left & SIGNS_OF_MOVING & ~(probe.jittery_path if left & probe.instant_keys else 0)
    if (moving != 0) + (left & SIGNS_OF_TYPING != 0) + (left & probe.no_pressure != 0) < 2:
        return 0
    while left:
        found, left = found | finding_of_sign[lowest_bit(left)], left & left - 1
    return found


cdef uint32_t measured_by(uint64_t answered) noexcept:
    return (
        CLEARED_BY_PROBES
        | (INCOGNITO if answered & probe.private_window else 0)
        | (PRIVACY_SETTINGS if answered & NOISE else 0)
        | (DEVELOPER_TOOLS if answered & probe.console_watched else 0)
    )


cdef void judge_probes(Normalizer normalizer) noexcept:
    cdef const Signals* signals = &normalizer.signals
    cdef uint64_t affirmed = normalizer.probes.affirmed
    cdef uint64_t found = (
        (WEBDRIVER if affirmed & probe.webdriver else 0)
        | (DRIVER_TRACES if affirmed & probe.driver_globals else 0)
        | (PRIVATE_WINDOW if affirmed & probe.private_window else 0)
        | (OPEN_CONSOLE if affirmed & probe.console_watched else 0)
        | FINGERPRINT_PROTECTION * is_protected(signals, affirmed)
        | judge_input(affirmed)
        | judge_disguise(normalizer)
    )
    if affirmed & probe.blink and signals.system not in (ANDROID, IPHONE, IPAD) and not signals.posing:
        found |= judge_window(normalizer)
    if is_complete(normalizer):
        normalizer.result.measured |= measured_by(normalizer.probes.answered)
    else:
        found |= UNVERIFIED_CLIENT
    normalizer.result.found |= found
    normalizer.signals.patched = affirmed & probe.patched_details != 0


cdef void require_deep_probes(Normalizer normalizer) noexcept:
    """After `judge_probes`, for a site that asks for them: leaving them out must not clear a browser."""
    if not normalizer.probes.affirmed & probe.deep_probes:
        normalizer.result.found |= UNVERIFIED_CLIENT
        normalizer.result.measured &= ~CLEARED_BY_PROBES
