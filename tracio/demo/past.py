"""A simulated week of visits, with places, by people who never sign up.

The server gives what it is sent the present time, so these are rows for its spool.
"""

import math
import random
import string
import struct
from collections.abc import Iterator

import msgspec

from tracio._core.events.row import ROW_FORMAT
from tracio._core.events.table import MATCHES, Row
from tracio._core.risk.table import FINDINGS, POSITIONS, Flag
from tracio.base.clock import DAY_MS, HOUR_MS
from tracio.demo import devices

DAYS = 7
VISITORS = 8_000
BUSIEST_HOUR = 15  # in UTC

_PLACES = {  # by the timezones of the simulated browsers
    "Europe/Warsaw": ("PL", "Poland", "Warsaw"),
    "America/Chicago": ("US", "United States", "Chicago"),
    "Asia/Jakarta": ("ID", "Indonesia", "Jakarta"),
    "Europe/Paris": ("FR", "France", "Lyon"),
    "Africa/Lagos": ("NG", "Nigeria", "Lagos"),
}
_SHARES = {"public_vpn": 0.05, "private_window": 0.04, "fingerprint_protection": 0.02, "datacenter": 0.01}
_MEASURED = Flag.ASSESSED | Flag.BAD_BOT | Flag.TAMPERING


def past_rows(site_id: int, until_ms: int) -> list[bytes]:
    dice = random.Random(until_ms)
    return [_packed(site_id, row) for number in range(VISITORS) for row in _visits(dice, number, until_ms)]


def _visits(dice: random.Random, number: int, until_ms: int) -> Iterator[Row]:
    signals, visitor_id = devices.anyone(number), "".join(dice.choices(string.ascii_letters + string.digits, k=20))
    code, country, city = _PLACES[signals["timezone"]]
    found = [FINDINGS[POSITIONS[name]] for name, share in _SHARES.items() if dice.random() < share]
    flags = sum(each.flags for each in found)
    times = sorted(_time(dice, until_ms) for _ in range(1 + int(dice.expovariate(0.4))))
    for earlier, time_ms in zip([0, *times], times, strict=False):
        match = dice.choices(MATCHES[1:], (85, 12, 3))[0] if earlier else "new"
        yield Row(
            *(visitor_id, time_ms, dice.getrandbits(32), f"100.{64 + number // 250}.{number % 250}.1"),
            **{
                name: signals[name]
                for name in ("user_agent", "gpu_renderer", "timezone", "screen_width", "screen_height")
            },
            match=match,
            joined="new" if match == "token" else match,
            degraded=False,
            confidence=1.0 if match in ("new", "token") else dice.uniform(0.8, 0.99),
            first_seen_at=times[0],
            last_seen_at=earlier,
            measured=_MEASURED | flags,
            flags=flags,
            suspect_score=sum(each.points for each in found),
            findings=[POSITIONS[each.code] for each in found],
            finding_points=[each.points for each in found],
            country_code=code,
            country_name=country,
            city_name=city,
            claimed_tags='{"simulated":true}',
            url="https://shop.example.com/",
        )


def _time(dice: random.Random, until_ms: int) -> int:
    while True:
        time_ms = until_ms - dice.randrange(DAYS * DAY_MS)
        if dice.random() < 0.6 + 0.4 * math.cos(math.tau * (time_ms - BUSIEST_HOUR * HOUR_MS) / DAY_MS):
            return time_ms


def _packed(site_id: int, row: Row) -> bytes:
    row.match, row.joined = (MATCHES.index(each) + 1 for each in (row.match, row.joined))  # type: ignore[assignment]
    values = (struct.pack("<f", each) if isinstance(each, float) else each for each in msgspec.structs.astuple(row))
    return ROW_FORMAT.pack(site_id, *values)
