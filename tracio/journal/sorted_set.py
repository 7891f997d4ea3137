"""Erasures as hosts of 0.1.0 trade them: a sorted set of site and visitor ID, scored by time.

Such a host uploads all that it has whenever the set's count differs from its own, so the set holds nothing else.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from redis import ResponseError

from tracio._core.base.limits import TOKEN_LIFETIME_DAYS
from tracio.clock import DAY_MS
from tracio.config.nodes import Client
from tracio.journal.entries import NEVER, Entry, Kind, erasure

KEY = "tracio:erased"
_SLOW_TO_LOAD = 50_000
_MEMBER = re.compile(rb"([0-9a-f]{8})([ -~]{0,64})")


def add(client: Client, entries: Iterable[Entry]) -> None:
    if members := {f"{each.site_id:08x}{each.key}": each.at for each in entries if each.kind == Kind.ERASURE}:
        client.zadd(KEY, members, gt=True)


def count(client: Client, now: int) -> int:
    return int(client.zcount(KEY, _oldest(now), "+inf"))


def read(client: Client, rank: int, limit: int) -> list[Entry | None]:
    """From the newest down; None stands for a member that is no erasure."""
    return [
        erasure(int(found[1], 16), found[2].decode(), int(at))
        if (found := _MEMBER.fullmatch(member)) and 0 <= at < NEVER // 2
        else None
        for member, at in client.zrevrange(KEY, rank, rank + limit - 1, withscores=True)
    ]


def forget(client: Client, horizon: int, limit: int) -> None:
    """A day late, so that no host whose clock is behind misses them."""
    if members := client.zrangebyscore(KEY, "-inf", f"({_oldest(horizon - DAY_MS)}", 0, limit):
        client.zrem(KEY, *members)


def drop(client: Client) -> None:
    """For the private Redis, which no older host shares, and whose every start would wait for the set to load."""
    if size := client.zcard(KEY):
        client.unlink(KEY)
    if size > _SLOW_TO_LOAD:
        with suppress(ResponseError):  # one is under way
            client.bgrewriteaof()


def _oldest(now: int) -> int:
    return (now // DAY_MS - TOKEN_LIFETIME_DAYS - 1) * DAY_MS
