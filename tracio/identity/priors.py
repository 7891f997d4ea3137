"""What we believe before any data, in log-odds. These are chosen, not fitted.

Fitting starts here and is pulled back here, so a term that the labelled visits never show keeps this weight.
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
    "font_metrics": (0.1, -1.5),
    "webgl_extensions": (0.1, -1.5),
    "webgl_parameters": (0.1, -1.5),
    "math": (0.0, -1.5),
    "timezone": (0.3, -1.5),
    "languages": (0.5, -3.0),
    "locale": (0.1, -1.0),
    "screen_width": (0.3, -1.0),
    "phone_screen": (0.0, -8.0),
    "screen_frame": (0.1, -0.3),
    "dark_mode": (0.1, -0.7),
    "reduced_motion": (0.0, -0.7),
}
_DEFAULT = (0.0, -0.3)

_OTHERS = {
    "visitor.prior": -3.0,
    "visitor.rivals": -0.5,
    "user_agent.older": -6.0,  # versions move forward
    "os_version.older": -6.0,
    "network.same_address": 4.0,
    "network.same_range": 2.0,
    "network.crowd": -1.0,
}
_CROWD = -0.2

# By a term's last word: which way it may point, and how far from its prior the data may pull it.
_FOR, _AGAINST, _EITHER = (0.0, math.inf), (-math.inf, 0.0), (-math.inf, math.inf)
_RANGES = {
    **dict.fromkeys(("same", "shared", "alone", "count"), _FOR),
    **dict.fromkeys(("changed", "older", "crowd", "crowd_of_others", "rivals"), _AGAINST),
    "youth": (-1.0, 0.0),  # at most, the odds are in proportion to the time for which lookalikes were counted
}
# A free weight on agreement would learn which browsers report the signal, and punish one that withholds it.
_SPREADS = {"same": 0.2, "prior": 2.0}

# Labelled visits rarely show someone trying to shake off an ID. Whatever they say, at the same address neither one
# switch, one withheld signal nor clearing storage yet again may be enough to earn a new one.
_SWITCHES = ("timezone", "languages", "dark_mode", "reduced_motion", "color_depth", "screen_width", "gpu_renderer")
_AT_HOME = {
    **{f"{switch}.changed": (-1.2, 0.0) for switch in _SWITCHES},
    **{f"{index}_index.{term}": (0.0, 0.15) for index in INDEX_NAMES for term in ("shared", "alone")},
    **{f"{index}_index.crowd_of_others": (-0.15, 0.0) for index in INDEX_NAMES},
    "visitor.storages": (-1.5, math.inf),
    "visitor.visits": _FOR,
    "site.youth": (-2.0, 0.0),
}


class Prior(NamedTuple):
    weight: float
    spread: float
    least: float
    most: float


def prior_of(term: str, place: str) -> Prior:
    subject, _, level = term.partition(".")
    agrees, differs = _SIGNALS.get(subject, _DEFAULT)
    weight = _OTHERS.get(term, {"same": agrees, "changed": differs, "crowd": _CROWD}.get(level, 0.0))
    least, most = _AT_HOME[term] if place == "same_address" and term in _AT_HOME else _RANGES.get(level, _EITHER)
    return Prior(min(max(weight, least), most), _SPREADS.get(level, 1.0), least, most)
