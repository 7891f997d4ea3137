"""Finding a site's keys among all that a Redis node holds."""

import re

from tracio._core.redis.kinds import KeyKind

_START = f"t[{''.join(kind.value for kind in KeyKind)}]:"
_KEY = re.compile(f"{_START}([0-9a-f]{{8}}):".encode())


def pattern(site_id: int | None = None) -> str:
    """For SCAN: every key of the site, or of any site."""
    return f"{_START}{'?' * 8 if site_id is None else f'{site_id:08x}'}:*"


def site_of(key: bytes) -> int | None:
    found = _KEY.match(key)
    return int(found[1], 16) if found else None


def kind_of(key: bytes) -> KeyKind:
    return KeyKind(chr(key[1]))
