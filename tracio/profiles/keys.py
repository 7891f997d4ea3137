"""Redis key names as Python needs them. cext/commands.pyx builds the same on the hot path."""

import re

PATTERN = "t[pbcr]:????????:*"  # every key that belongs to a site
_KEY = re.compile(rb"t[pbcr]:([0-9a-f]{8}):")


def profile_key(site_id: int, visitor_id: str) -> bytes:
    return f"tp:{site_id:08x}:{visitor_id}".encode()


def bucket_key(site_id: int, bucket: int) -> bytes:
    return f"tb:{site_id:08x}:{bucket:016x}".encode()


def site_of(key: bytes) -> int | None:
    found = _KEY.match(key)
    return int(found[1], 16) if found else None
