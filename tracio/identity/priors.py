"""What we believe before any data, in log-odds. These are chosen, not fitted.

Fitting is pulled back here. A difference that the labelled visits never show keeps this weight, and an agreement that
they never show weighs nothing.
"""

import math
from typing import NamedTuple

from tracio._core.identity.score import INDEX_NAMES

# (agrees, differs) for each signal that says more than the default.
_SIGNALS = {
    "user_agent": (0.0, -2.0),
    "platform": (0.0, -5.0),
    "architecture": (0.0, -8.0),
    "model": (0.3, -12.0),
    "gpu_renderer": (0.5, -2.0),
    "cores": (0.3, -8.0),
    "memory_gb": (0.2, -3.5),
    "touch_points": (0.1, -3.5),
    "os_version": (0.3, -2.0),
    "canvas": (0.5, -1.5),
    "audio": (0.2, -1.5),
    "fonts": (0.3, -3.0),
    "plugins": (0.0, -1.5),
    "font_metrics": (0.0, -1.5),
    "webgl_extensions": (0.0, -1.5),
    "webgl_parameters": (0.0, -1.5),
    "math": (0.0, -1.5),
    "timezone": (0.3, -1.5),
    "languages": (0.5, -3.0),
    "locale": (0.0, -1.0),
    "screen_width": (0.3, -1.0),
    "phone_screen": (0.0, -8.0),
    "screen_frame": (0.0, -0.3),
    "dark_mode": (0.1, -0.7),
    "reduced_motion": (0.0, -0.7),
}
_DEFAULT = (0.0, -0.3)

# Agreement on any other signal adds nothing. Most of those follow from the model of the device, its browser or its
# language, so they would count that again; on the rest nearly everyone agrees. A new signal starts among them.
_TELLING = {
    *("user_agent", "model", "os_version", "fonts", "timezone", "languages", "dark_mode", "reduced_motion"),
    *("gpu_renderer", "cores", "memory_gb", "touch_points", "canvas", "audio", "screen_width", "pixel_ratio"),
}
_OF_A_PHONES_MODEL = {"gpu_renderer", "cores", "memory_gb", "touch_points"}
_PHONES = ("android", "uniform")

_OTHERS = {
    "visitor.prior": -3.0,
    "visitor.rivals": -0.5,
    "user_agent.older": -6.0,  # versions move forward
    "os_version.older": -6.0,
    "network.same_address": 4.0,
    "network.same_range": 2.0,
    "network.crowd": -1.0,
    "signals.many_changed": -1.0,
}
_CROWD = -0.2

# By a term's last word: which way it may point, and how far from its prior the data may pull it.
_FOR, _AGAINST, _EITHER = (0.0, math.inf), (-math.inf, 0.0), (-math.inf, math.inf)
_RANGES = {
    **dict.fromkeys(("same", "shared", "alone", "count"), _FOR),
    **dict.fromkeys(
        ("changed", "older", "crowd", "crowd_of_others", "rivals", "twins", "former_twins", "copies_made_here"),
        _AGAINST,
    ),
    "many_changed": (-math.inf, -0.75),  # simulated devices differ too neatly to teach this
    "youth": (-1.0, 0.0),  # at most, the odds are in proportion to the time for which lookalikes were counted
}
# A free weight on agreement would learn which browsers report the signal, and punish one that withholds it.
_SPREADS = {"same": 0.2, "prior": 2.0}

# Labelled visits rarely show someone trying to shake off an ID. Whatever they say, at the same address neither one
# switch, one withheld signal nor clearing storage yet again may be enough to earn a new one.
_SWITCHES = ("timezone", "languages", "dark_mode", "reduced_motion", "color_depth", "screen_width", "gpu_renderer")
# A headset, an extension or a dock changes these, anywhere and more often than a simulation does.
_SETTINGS = (
    *("locale", "font_metrics", "pdf_viewer", "apple_pay", "blockers", "screen_frame", "color_gamut", "hdr"),
    *("audio_latency", "accessibility", "storage"),
)
_ANYWHERE = {f"{setting}.changed": (-2.5, 0.0) for setting in _SETTINGS}
_AT_HOME = {
    **{f"{switch}.changed": (-1.2, 0.0) for switch in (*_SWITCHES, *_SETTINGS)},
    **{f"{index}_index.{term}": (0.0, 0.15) for index in INDEX_NAMES for term in ("shared", "alone")},
    **{f"{index}_index.crowd_of_others": (-0.15, 0.0) for index in INDEX_NAMES},
    "visitor.storages": (-1.5, math.inf),
    "visitor.visits": _FOR,
    "storages.brief": (-0.1, math.inf),
    "storages.kept": (-0.4, math.inf),
    "others.copies": (-0.4, 0.0),
    "site.youth": (-2.0, 0.0),
}


class Prior(NamedTuple):
    weight: float
    spread: float
    least: float
    most: float


def prior_of(term: str, device_class: str, place: str) -> Prior:
    subject, _, level = term.partition(".")
    agrees, differs = _SIGNALS.get(subject, _DEFAULT)
    weight = _OTHERS.get(term, {"same": agrees, "changed": differs, "crowd": _CROWD}.get(level, 0.0))
    least, most = _ANYWHERE.get(term) or _RANGES.get(level, _EITHER)
    is_of_the_model = device_class in _PHONES and subject in _OF_A_PHONES_MODEL
    if level == "same" and (subject not in _TELLING or is_of_the_model):
        most = 0.0
    elif place == "same_address" and term in _AT_HOME and not is_of_the_model:
        least, most = _AT_HOME[term]
    return Prior(min(max(weight, least), most), _SPREADS.get(level, 1.0), least, most)
