"""Times are milliseconds since 1970, in every store and every answer."""

import time

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def utc_text(time_ms: int) -> str:
    """To the minute, for people."""
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(time_ms // 1000))
