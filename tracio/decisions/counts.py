"""What rules count: the recent decisions and accounts of a visitor, an address and a network."""

import socket

from tracio._core.redis.commands import load_script
from tracio.base.clock import now_ms
from tracio.decisions.keys import SiteKeys
from tracio.decisions.shapes import Counts

MAX_COUNT = 10_000  # a count stops there

_COUNT = load_script(__package__, "count.lua")


async def count(site_keys: SiteKeys, visitor_id: str, address: str, *added: bytes) -> list[Counts]:
    """By visitor, address and network. `added` is a name for the decision, and perhaps one for its account."""
    if ":" in address:  # a device picks addresses at will within a /64
        packed = socket.inet_pton(socket.AF_INET6, address)
        subscriber, network = packed[:8], packed[:6]
    else:
        subscriber = socket.inet_aton(address)
        network = subscriber[:3]
    round, now_s = site_keys.round(), now_ms() // 1000
    round.run(_COUNT, site_keys.counts.of_visitor(visitor_id), now_s, MAX_COUNT, *added)
    for prefix in (subscriber, network):
        round.run(_COUNT, site_keys.counts.of_digest(site_keys.digest(b"address " + prefix)), now_s, MAX_COUNT, *added)
    return [
        {
            "decisions": {"five_minutes": each[0], "one_hour": each[1], "one_day": each[2]},
            "recent_accounts": {"five_minutes": each[3], "one_hour": each[4], "one_day": each[5]},
        }
        for each in await round
    ]
