"""The tables of signals and of probes. Plain Python, so that the client can read them without loading the server.

A position in either is stored in profiles or events, so rows are only ever appended.
"""

from enum import IntEnum
from typing import NamedTuple


class Tier(IntEnum):
    """How often a signal changes. Each tier travels in a record of its own, in this order."""

    HARDWARE = 0
    SOFTWARE = 1
    ENVIRONMENT = 2


class Type(IntEnum):
    STRING = 0
    NUMBER = 1
    BOOLEAN = 2
    SET = 3  # strings in any order
    LIST = 4  # strings whose order matters


class Rule(IntEnum):
    """What the normalizer takes out of a value before hashing it."""

    EXACT = 0
    CASELESS = 1  # letter case, and spaces around the value
    USER_AGENT = 2  # all but the browser, its version and the system
    VERSION = 3  # all but the first three numbers, which can then be ordered
    GPU = 4  # driver versions; a placeholder such as "Mozilla" is unknown
    TIMEZONE = 5  # the difference between a zone's old and current name


class Signal(NamedTuple):
    name: str
    type: Type
    tier: Tier
    rule: Rule = Rule.EXACT


class Asked(IntEnum):
    """When the agent answers a probe."""

    ALWAYS = 0
    DEEP = 1  # for a site that has turned deep probes on
    WATCHING = 2  # on a page that has it watch the input


class Probe(NamedTuple):
    """Evidence about risk: a question to which the browser answers true or false. It never affects a visitor ID."""

    name: str  # never a signal's, since an older server would hash it as that signal
    asked: Asked = Asked.ALWAYS


# What tells devices apart. Each is hashed into its tier, so a new one changes that hash for all who send it.
SIGNALS = (
    Signal("user_agent", Type.STRING, Tier.HARDWARE, Rule.USER_AGENT),
    Signal("brave", Type.BOOLEAN, Tier.HARDWARE),
    Signal("platform", Type.STRING, Tier.HARDWARE, Rule.CASELESS),
    Signal("architecture", Type.STRING, Tier.HARDWARE, Rule.CASELESS),
    Signal("model", Type.STRING, Tier.HARDWARE, Rule.CASELESS),
    Signal("gpu_vendor", Type.STRING, Tier.HARDWARE, Rule.GPU),
    Signal("gpu_renderer", Type.STRING, Tier.HARDWARE, Rule.GPU),
    Signal("cores", Type.NUMBER, Tier.HARDWARE),
    Signal("memory_gb", Type.NUMBER, Tier.HARDWARE),
    Signal("touch_points", Type.NUMBER, Tier.HARDWARE),
    Signal("os_version", Type.STRING, Tier.SOFTWARE, Rule.VERSION),
    Signal("canvas", Type.STRING, Tier.SOFTWARE),
    Signal("audio", Type.STRING, Tier.SOFTWARE),
    Signal("fonts", Type.SET, Tier.SOFTWARE),
    Signal("plugins", Type.SET, Tier.SOFTWARE),
    Signal("font_metrics", Type.STRING, Tier.SOFTWARE),
    Signal("webgl_extensions", Type.SET, Tier.SOFTWARE),
    Signal("webgl_parameters", Type.LIST, Tier.SOFTWARE),
    Signal("math", Type.STRING, Tier.SOFTWARE),
    Signal("vendor_flavors", Type.SET, Tier.SOFTWARE),
    Signal("pdf_viewer", Type.BOOLEAN, Tier.SOFTWARE),
    Signal("apple_pay", Type.STRING, Tier.SOFTWARE),
    Signal("blockers", Type.SET, Tier.SOFTWARE),
    Signal("timezone", Type.STRING, Tier.ENVIRONMENT, Rule.TIMEZONE),
    Signal("languages", Type.LIST, Tier.ENVIRONMENT, Rule.CASELESS),
    Signal("locale", Type.STRING, Tier.ENVIRONMENT, Rule.CASELESS),
    Signal("screen_width", Type.NUMBER, Tier.ENVIRONMENT),
    Signal("screen_height", Type.NUMBER, Tier.ENVIRONMENT),
    Signal("screen_frame", Type.STRING, Tier.ENVIRONMENT),
    Signal("pixel_ratio", Type.NUMBER, Tier.ENVIRONMENT),
    Signal("color_depth", Type.NUMBER, Tier.ENVIRONMENT),
    Signal("color_gamut", Type.STRING, Tier.ENVIRONMENT),
    Signal("hdr", Type.BOOLEAN, Tier.ENVIRONMENT),
    Signal("audio_latency", Type.NUMBER, Tier.ENVIRONMENT),
    Signal("dark_mode", Type.BOOLEAN, Tier.ENVIRONMENT),
    Signal("reduced_motion", Type.BOOLEAN, Tier.ENVIRONMENT),
    Signal("accessibility", Type.SET, Tier.ENVIRONMENT),
    Signal("storage", Type.SET, Tier.ENVIRONMENT),
)

# agent/src/probes/index.js and agent/src/input/ have the reader of each.
PROBES = (
    Probe("webdriver"),
    Probe("blink"),
    Probe("gecko"),
    Probe("webkit"),
    Probe("patched_webdriver"),
    Probe("patched_details"),
    Probe("driver_globals"),
    Probe("no_pointer"),
    Probe("fills_screen"),
    Probe("exceeds_screen"),
    Probe("blank_hints"),
    Probe("canvas_noise"),
    Probe("audio_noise"),
    Probe("private_window"),
    Probe("deep_probes", Asked.DEEP),
    Probe("console_watched", Asked.DEEP),
    Probe("patched_frames", Asked.DEEP),
    Probe("no_scrollbars", Asked.DEEP),
    Probe("worker_system", Asked.DEEP),
    Probe("worker_details", Asked.DEEP),
    Probe("pointer_jumps", Asked.WATCHING),
    Probe("computed_path", Asked.WATCHING),
    Probe("jittery_path", Asked.WATCHING),
    Probe("no_pressure", Asked.WATCHING),
    Probe("scripted_steps", Asked.WATCHING),
    Probe("instant_keys", Asked.WATCHING),
    Probe("unshifted_keys", Asked.WATCHING),
    Probe("keyless_text", Asked.WATCHING),
)

# Facts about the request that travel beside the signals and identify nothing.
CONTEXT = ("linked_id", "tags", "url")
