"""The kinds of Redis key that hold a site's data.

Ring changes and erasure each match on KeyKind to the end, so mypy names whatever a new kind still lacks.
"""

from enum import Enum


class KeyKind(Enum):
    """A key is `t`, this letter, the site's ID in hexadecimal, and a visitor ID or a hash: `tp:0000002a:Xq3...`."""

    PROFILE = "p"  # a hash: identity/profile.pyx
    BUCKET = "b"  # a sorted set: identity/buckets.pyx
    CLAIM = "c"  # a string that lasts for seconds, so that racing first contacts share one ID
    REQUEST = "r"  # a string that lasts for minutes, so that a copy of a first contact is recognised
    ARRIVALS = "n"  # a string that lasts for minutes and names no visitor: identity/arrivals.pyx
