"""What we believe before any data, in log-odds. These are chosen, not fitted.

Fitting starts here and is pulled back here, so a term that the labelled visits never show keeps this weight.
"""

from tracio._core.score import TERMS

# (agrees, differs) for each signal that says more than the default.
_SIGNALS = {
    "user_agent": (0.0, -2.0),
    "platform": (0.0, -5.0),
    "architecture": (0.0, -5.0),
    "model": (0.3, -6.0),
    "gpu_renderer": (0.5, -2.0),
    "cores": (0.3, -5.0),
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
    "network.same_address": 5.0,
    "network.same_range": 2.0,
    "network.address_crowd": -1.0,
    "network.range_crowd": -1.0,
}
_CROWD_AWAY = -0.4


def prior_weight(term: str) -> float:
    subject, _, level = term.partition(".")
    agrees, differs = _SIGNALS.get(subject, _DEFAULT)
    by_level = {"same": agrees, "changed": differs, "crowd_away": _CROWD_AWAY}
    return _OTHERS.get(term, by_level.get(level, 0.0))


PRIORS = {name: prior_weight(name) for name in TERMS.values()}
