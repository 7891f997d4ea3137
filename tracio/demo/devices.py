"""Simulated browsers: plausible signals for the demo, tests and load, not a sample of any real population."""

import random
from typing import Any

from tracio.signals import PROBES, Asked

Signals = dict[str, Any]

_CHROME = "Mozilla/5.0 ({}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 {}Safari/537.36"
_PDF_PLUGINS = [f"{maker}PDF Viewer" for maker in ("", "Chrome ", "Chromium ", "Microsoft Edge ")]
_REGIONS = [
    ("Europe/Warsaw", ["pl-PL", "pl", "en"]),
    ("America/Chicago", ["en-US", "en"]),
    ("Asia/Jakarta", ["id-ID", "id", "en"]),
    ("Europe/Paris", ["fr-FR", "fr"]),
    ("Africa/Lagos", ["en-NG", "en"]),
]
_FONTS = [
    f"{family} {style}".strip()
    for family in ("Arial", "Bahnschrift", "Cambria", "Candara", "Consolas", "Corbel", "Georgia", "Tahoma", "Verdana")
    for style in ("", "Light", "Narrow", "Condensed", "Semibold")
]
_EXTENSIONS = [
    f"{vendor}_{feature}"
    for vendor in ("EXT", "OES", "WEBGL", "KHR")
    for feature in (
        *("color_buffer_half_float", "texture_filter_anisotropic", "compressed_texture_s3tc", "draw_buffers"),
        *("texture_float_linear", "disjoint_timer_query", "shader_texture_lod", "depth_texture", "multi_draw"),
        *("vertex_array_object", "standard_derivatives", "polygon_offset_clamp", "blend_func_extended"),
    )
]
_LIMITS = [
    f"MAX_{stage}_{resource}"
    for stage in ("VERTEX", "FRAGMENT", "COMBINED", "VARYING")
    for resource in ("UNIFORM_VECTORS", "UNIFORM_BLOCKS", "UNIFORM_COMPONENTS", "TEXTURE_IMAGE_UNITS", "ATTRIBS")
] + [
    f"{stage}_SHADER.{precision}_{kind}"
    for stage in ("VERTEX", "FRAGMENT")
    for precision in ("LOW", "MEDIUM", "HIGH")
    for kind in ("FLOAT", "INT")
]


def _digest(draw: random.Random) -> str:
    return f"{draw.getrandbits(64):016x}"


def _common(draw: random.Random) -> Signals:
    timezone, languages = draw.choice(_REGIONS)
    preferences = {"dark_mode": draw.random() < 0.4, "reduced_motion": False, "color_depth": 24}
    return {"timezone": timezone, "languages": languages, **preferences}


def laptop(number: int = 0) -> Signals:
    """A Windows laptop with the contract's signals, and fonts enough to be unlike any other."""
    draw = random.Random(number)
    width, height = draw.choice([(1920, 1080), (1536, 864), (2560, 1440), (1366, 768)])
    return {
        "user_agent": _CHROME.format("Windows NT 10.0; Win64; x64", ""),
        "platform": "Win32",
        "os_version": "15.0.0",
        "architecture": "x86",
        "gpu_vendor": "Google Inc. (AMD)",
        "gpu_renderer": f"ANGLE (AMD, AMD Radeon RX {draw.randrange(500, 1500)}0M Direct3D11 vs_5_0 ps_5_0, D3D11)",
        "cores": draw.choice([4, 8, 12, 16]),
        "memory_gb": draw.choice([8, 16, 32]),
        "touch_points": 0,
        "canvas": _digest(draw),
        "audio": "3c1d7a90be52f468",
        "fonts": sorted(draw.sample(_FONTS, draw.randrange(20, 40))),
        "plugins": _PDF_PLUGINS,
        "screen_width": width,
        "screen_height": height,
        "pixel_ratio": 1,
        **_common(draw),
    }


def android(number: int = 0) -> Signals:
    draw = random.Random(number)
    return {
        "user_agent": _CHROME.format("Linux; Android 10; K", "Mobile "),
        "platform": "Linux armv81",
        "os_version": "15.0.0",
        "model": f"moto g{draw.randrange(10, 400)}",
        "gpu_vendor": "Google Inc. (Qualcomm)",
        "gpu_renderer": "ANGLE (Qualcomm, Adreno (TM) 619, OpenGL ES 3.2)",
        "cores": 8,
        "memory_gb": 8,
        "touch_points": 5,
        "canvas": "9e04c7b1f25a6d83",
        "audio": "51b8e3f07ac9246d",
        "fonts": ["sans-serif-thin"],
        "plugins": [],
        "screen_width": 432,
        "screen_height": 960,
        "pixel_ratio": 2.5,
        **_common(draw),
    }


def iphone(number: int = 0) -> Signals:
    """One model: only the region and dark mode differ."""
    return {
        "user_agent": "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 "
        "(KHTML, like Gecko) Version/26.1 Mobile/15E148 Safari/604.1",
        "platform": "iPhone",
        "gpu_vendor": "Apple Inc.",
        "gpu_renderer": "Apple GPU",
        "cores": 4,
        "touch_points": 5,
        "canvas": "d7a2f6094c8be135",
        "audio": "68f1c0b3e97d25a4",
        "fonts": ["Futura", "Menlo", "Optima"],
        "plugins": _PDF_PLUGINS,
        "screen_width": 393,
        "screen_height": 852,
        "pixel_ratio": 3,
        **_common(random.Random(number)),
    }


def anyone(number: int) -> Signals:
    """Three laptops to each Android phone and each iPhone."""
    return (iphone, android, laptop, laptop, laptop)[number % 5](number)


def in_full(signals: Signals) -> Signals:
    """With the rest of what the agent sends, which brings an envelope to about 4 KB."""
    draw = random.Random(signals["gpu_renderer"])
    return {
        **signals,
        "brave": False,
        "font_metrics": _digest(draw),
        "webgl_extensions": _EXTENSIONS,
        "webgl_parameters": [f"{name}={2 ** draw.randrange(4, 15)}" for name in _LIMITS],
        "math": _digest(draw),
        "vendor_flavors": ["chrome", "Google Inc."],
        "pdf_viewer": True,
        "apple_pay": "unavailable",
        "blockers": [],
        "locale": signals["languages"][0],
        "screen_frame": "0,0,50,0",
        "color_gamut": "srgb",
        "hdr": False,
        "audio_latency": 0.01,
        "accessibility": [],
        "storage": ["cookies", "localStorage", "sessionStorage", "indexedDB"],
    }


def probes(signals: Signals, *, deep: bool = True) -> Signals:
    """What the agent's probes say in an honest browser with these signals. The deep ones suit every site."""
    user_agent = signals["user_agent"] or ""
    engine = "blink" if "Chrome/" in user_agent else "gecko" if "Firefox/" in user_agent else "webkit"
    asked = (Asked.ALWAYS, Asked.DEEP) if deep else (Asked.ALWAYS,)
    answers = {probe.name: probe.name in (engine, "deep_probes") for probe in PROBES if probe.asked in asked}
    unknown = ["private_window"] if engine == "blink" else ["blank_hints", "console_watched"]
    return {name: None if name in unknown else answer for name, answer in answers.items()}


def honest(signals: Signals, *, deep: bool = True) -> Signals:
    """With its probes, unless it has its own. Sent with `browser_headers`, a device of this module has no finding."""
    return {**probes(signals, deep=deep), **signals}


def browser_headers(signals: Signals, origin: str = "https://shop.test") -> dict[str, str]:
    """What the browser itself adds to the agent's request. Probes without these are a `scripted_request`."""
    return {"User-Agent": signals["user_agent"], "Accept-Language": ",".join(signals["languages"]), "Origin": origin}
