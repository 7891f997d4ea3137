"""The event that is being decided: from its verdict in Redis, or else from ClickHouse."""

import asyncio
from collections.abc import Awaitable, Callable
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

import msgspec

from tracio._core.events.table import for_rules
from tracio._core.identity.profile import twins_known_until
from tracio._core.identity.verdicts import find_verdict, read_verdict, verdict_command
from tracio._core.redis.rounds import Round
from tracio.base.clock import now_ms
from tracio.decisions.keys import SiteKeys
from tracio.decisions.shapes import BriefEvent, BriefReasons
from tracio.events.present.event import identification_of
from tracio.events.present.risk import findings_of, risk_fields
from tracio.events.query.stored import Key, Stored

IN_TRANSIT_MS = 2_000  # a worker sends a verdict before the answer, but does not wait for Redis to have it
RETRIES_S = (0.001, 0.005, 0.05)

Verdicts = bytes | list[bytes] | None
Load = Callable[[], Awaitable[Stored]]  # from ClickHouse


class Visit(msgspec.Struct, frozen=True):
    row: Stored
    address: str
    is_address_whole: bool = True

    def brief(self, event_id: str) -> BriefEvent:
        row = self.row
        return BriefEvent(
            event_id=event_id,
            timestamp=row.timestamp,
            replayed=row.replayed,
            ip_address=row.ip_address,
            identification=identification_of(row),
            tracio=BriefReasons(**for_rules(row), risk=findings_of(row)),
            **risk_fields(row),
        )


def read_verdict_of(keys: SiteKeys, round: Round, key: Key) -> int:
    return round.read(*verdict_command(keys.site.id, *key))


def visit_in(keys: SiteKeys, key: Key, reply: Verdicts) -> Visit | None:
    verdict = find_verdict(reply, *key)
    return Visit(*read_verdict(Stored, keys.ids, key.visitor_id, verdict)) if verdict else None


async def find_visit(keys: SiteKeys, key: Key, reply: Verdicts, load: Load) -> Visit:
    """`reply` is that to `read_verdict_of`."""
    visit = visit_in(keys, key, reply)
    for pause_s in RETRIES_S:
        if visit is None and now_ms() - key.timestamp < IN_TRANSIT_MS:
            await asyncio.sleep(pause_s)
            read_verdict_of(keys, round := keys.round(), key)
            (reply,) = await round
            visit = visit_in(keys, key, reply)
    return visit or _from_row(keys, await load(), reply if isinstance(reply, list) else [])


async def is_guess(keys: SiteKeys, row: Stored) -> bool:
    """Whether this browser may be a stranger's, which only looks like the visitor."""
    if row.joined != "new" and round(row.confidence, 4) < keys.site.sure_confidence:
        return True
    (profile := keys.round()).read("HGETALL", keys.profiles.of_visitor(row.visitor_id))
    return twins_known_until((await profile)[0]) > now_ms()


def range_of(address: str) -> IPv4Network | IPv6Network:
    """What a site that truncates addresses keeps of one."""
    return ip_network((address, 48 if ":" in address else 24), strict=False)


def _from_row(keys: SiteKeys, row: Stored, verdicts: list[bytes]) -> Visit:
    """Where only the range is stored, the visitor's other verdicts stand in, or a burst would shed an address's ban."""
    if not keys.site.truncate_addresses:
        return Visit(row, row.ip_address)
    stored = range_of(row.ip_address)
    for _, address in (read_verdict(Stored, keys.ids, row.visitor_id, verdict) for verdict in reversed(verdicts)):
        if ip_address(address) in stored:
            return Visit(row, address)
    return Visit(row, row.ip_address, is_address_whole=False)
