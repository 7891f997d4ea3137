"""What rules count: the recent decisions and accounts of a visitor, an address and a network."""

import socket
from typing import Any

from tracio._core.redis.commands import load_script
from tracio._core.redis.rounds import Round
from tracio.base.clock import DAY_MS
from tracio.decisions.keys import SiteKeys
from tracio.decisions.shapes import Counts
from tracio.events.query.stored import Key

MAX_COUNT = 10_000  # a count stops there

_COUNT = load_script(__package__, "count.lua")
_MERGE = load_script("tracio.stores.redis", "merge_times.lua")


def count_keys(keys: SiteKeys, visitor_id: str, address: str | None) -> dict[str, bytes]:
    """By the name under which rules see the counts."""
    found = {"visitor": keys.counts.of_visitor(visitor_id)} if visitor_id else {}
    if address:
        if ":" in address:  # a device picks addresses at will within a /64
            packed = socket.inet_pton(socket.AF_INET6, address)
            subscriber, network = packed[:8], packed[:6]
        else:
            subscriber = socket.inet_aton(address)
            network = subscriber[:3]
        found["address"] = keys.counts.of_digest(keys.digest(b"address " + subscriber))
        found["network"] = keys.counts.of_digest(keys.digest(b"address " + network))
    return found


def members_of(decided: Key, account: bytes) -> tuple[bytes, ...]:
    """What a decision adds to each of its keys."""
    name = decided.suffix.to_bytes(4) + decided.timestamp.to_bytes(6)
    return (name, account) if account else (name,)


def count(round: Round, key: bytes, now_ms: int, members: tuple[bytes, ...] = ()) -> int:
    return round.run(_COUNT, key, now_ms // 1000, MAX_COUNT, *members)


def counts_in(reply: Any) -> Counts:
    return {
        "decisions": {"five_minutes": reply[0], "one_hour": reply[1], "one_day": reply[2]},
        "recent_accounts": {"five_minutes": reply[3], "one_hour": reply[4], "one_day": reply[5]},
    }


def restore(round: Round, key: bytes, decided_ms: int, members: tuple[bytes, ...]) -> None:
    """As `count` added them then. The next count trims the key."""
    seconds = decided_ms // 1000
    scored = (part for each in zip((seconds, -seconds), members, strict=False) for part in each)
    round.run(_MERGE, key, DAY_MS, *scored)
