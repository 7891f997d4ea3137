"""The kinds of Redis key that hold a site's data.

Ring changes and erasure each match on KeyKind to the end, so mypy names whatever a new kind still lacks.
"""

from enum import Enum


class KeyKind(Enum):
    """A key is `t`, this letter, the site's ID in hexadecimal, and a visitor ID or a hash: `tp:0000002a:Xq3...`."""

    PROFILE = "p"  # a hash: identity/profile.pyx
    BUCKET = "b"  # a string: identity/buckets.pyx
    RESERVATION = "c"  # a string that lasts for seconds, so that racing first contacts share one ID
    REQUEST = "r"  # a string that lasts for minutes, so that a copy of a first contact is recognised
    ARRIVALS = "n"  # a string that lasts for minutes and names no visitor: identity/arrivals.pyx
    VERDICTS = "y"  # a string that lasts for minutes, of what decisions need of some events: identity/verdicts.pyx
    BUSY_VERDICTS = "v"  # a list of the same, for a visitor with very many events
    USES = "u"  # a sorted set that lasts for minutes, of a visitor's decided events: decisions/uses.pyx
    ACCOUNTS = "a"  # a sorted set, of a visitor's confirmed accounts: decisions/pairs.pyx
    DEVICES = "d"  # a sorted set, of an account's confirmed visitors
    TRUST = "t"  # a sorted set that does not expire, of an account's trusted storages
    MAILBOX = "e"  # a sorted set that does not expire, of the accounts with one mailbox
    LABELS = "l"  # a sorted set, of a site's labelled accounts
    COUNTS = "w"  # a sorted set that lasts for its counter's window: decisions/counters.pyx
    FILLED = "f"  # a string that says whether its node has lost anything: tracio/decisions/markers.py
    RELATIONS = "k"  # a sorted set, of the visitors that a visitor is related to: identity/relations.pyx
    MACHINES = "m"  # a string, of the computers lately seen at an address: identity/machines.pyx
    SPLITS = "s"  # a sorted set, of a site's splits whose pairs have yet to move: identity/splits.pyx
