"""The event that is being decided: from its verdict in Redis, or else from ClickHouse."""

import asyncio
from collections.abc import Awaitable, Callable
from ipaddress import ip_address, ip_network

import msgspec

from tracio._core.events.event_id import EventIds
from tracio._core.events.table import for_rules
from tracio._core.identity.profile import twins_known_until
from tracio._core.identity.verdicts import find_verdict, read_verdict
from tracio._core.redis.rounds import Round
from tracio.base.clock import now_ms
from tracio.decisions.keys import SiteKeys
from tracio.decisions.shapes import BriefEvent, BriefReasons
from tracio.events.present.event import identification_of
from tracio.events.present.risk import findings_of, risk_fields
from tracio.events.query.stored import Key, Stored

IN_TRANSIT_MS = 2_000  # a worker sends a verdict before the answer, but does not wait for Redis to have it
RETRIES_S = (0.005, 0.05)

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


def read_verdicts(site_keys: SiteKeys, round: Round, visitor_id: str) -> int:
    return round.read("LRANGE", site_keys.verdicts.of_visitor(visitor_id), 0, -1)


async def find_visit(site_keys: SiteKeys, ids: EventIds, key: Key, verdicts: list[bytes], load: Load) -> Visit:
    verdict = find_verdict(verdicts, key.timestamp, key.suffix)
    for pause_s in RETRIES_S:
        if verdict is None and now_ms() - key.timestamp < IN_TRANSIT_MS:
            await asyncio.sleep(pause_s)
            read_verdicts(site_keys, round := site_keys.round(), key.visitor_id)
            (verdicts,) = await round
            verdict = find_verdict(verdicts, key.timestamp, key.suffix)
    if verdict is None:
        return _from_row(site_keys, ids, await load(), verdicts)
    return Visit(*read_verdict(Stored, ids, key.visitor_id, verdict))


async def is_guess(site_keys: SiteKeys, row: Stored) -> bool:
    """Whether this browser may be a stranger's, which only looks like the visitor."""
    if row.joined != "new" and round(row.confidence, 4) < site_keys.site.sure_confidence:
        return True
    (profile := site_keys.round()).read("HGETALL", site_keys.profiles.of_visitor(row.visitor_id))
    return twins_known_until((await profile)[0]) > now_ms()


def _from_row(site_keys: SiteKeys, ids: EventIds, row: Stored, verdicts: list[bytes]) -> Visit:
    """Where only the range is stored, the visitor's other verdicts stand in, or a burst would shed an address's ban."""
    if not site_keys.site.truncate_addresses:
        return Visit(row, row.ip_address)
    stored = ip_network((row.ip_address, 48 if ":" in row.ip_address else 24), strict=False)
    for _, address in (read_verdict(Stored, ids, row.visitor_id, verdict) for verdict in reversed(verdicts)):
        if ip_address(address) in stored:
            return Visit(row, address)
    return Visit(row, row.ip_address, is_address_whole=False)
