"""The routes that list an account's devices, and revoke a device or a pair."""

from collections import defaultdict
from collections.abc import Collection
from operator import attrgetter
from typing import Annotated

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal
from tracio.base.disk import make_room_to_erase
from tracio.decisions.devices import device_id
from tracio.decisions.pair_table import Tie
from tracio.events.present.browser import browser_details
from tracio.events.query.scope import SCAN, SiteEvents
from tracio.processes.admin.api.events import json_response
from tracio.processes.admin.erasing import others_follow
from tracio.processes.admin.inputs import LinkedId, VisitorId, parameters
from tracio.processes.admin.state import Admin, admin_of, record
from tracio.stores.journal.entries import NEVER, Kind
from tracio.stores.journal.store import Journal
from tracio.stores.journal.stream import announce

MAX_DEVICES = 1_000


class OfAccount(msgspec.Struct):
    linked_id: LinkedId


class PairName(msgspec.Struct):
    visitor_id: VisitorId
    linked_id: LinkedId


class Device(msgspec.Struct):
    """One browser storage. What its events told is null once they have expired."""

    id: str
    visitor_id: str
    browser: str | None
    os: str | None
    country: str | None
    first_seen_at: int
    last_seen_at: int
    trusted: bool


class Devices(msgspec.Struct, omit_defaults=True):
    devices: Annotated[list[Device], Meta(description="the latest first")]
    more: Annotated[int, Meta(description=f"how many are left out, beyond {MAX_DEVICES}")] = 0


async def list_devices(request: Request, events: SiteEvents) -> Response:
    admin = admin_of(request)
    ties = await admin.pair_changes.ties_of(events, parameters(request, OfAccount).linked_id)
    return json_response(await admin.scans.run(_devices, admin, events, ties))


async def revoke_device(request: Request, events: SiteEvents) -> Response:
    admin, linked_id = admin_of(request), parameters(request, OfAccount).linked_id
    ties = await admin.pair_changes.ties_of(events, linked_id)
    if not (going := [tie for tie in ties if device_id(events.site, tie.storage) == request.path_params["id"]]):
        raise Refusal(404, "device_not_found", "this linked ID has no device with this id")
    await _revoke(admin, events, linked_id, going, ties)
    record(request, "revoke device", [*(("visitor", tie.visitor_id) for tie in going), ("account", linked_id)])
    return Response()


async def undo_pair(request: Request, events: SiteEvents) -> Response:
    admin, pair = admin_of(request), parameters(request, PairName)
    ties = await admin.pair_changes.ties_of(events, pair.linked_id)
    if not (going := [tie for tie in ties if tie.visitor_id == pair.visitor_id]):
        raise Refusal(404, "pair_not_found", "this visitor and linked ID are no confirmed pair")
    await _revoke(admin, events, pair.linked_id, going, ties)
    record(request, "undo pair", [("visitor", pair.visitor_id), ("account", pair.linked_id)])
    return Response()


async def _revoke(admin: Admin, events: SiteEvents, linked_id: str, going: list[Tie], ties: list[Tie]) -> None:
    """The journal comes first: with that alone, the storage is never trusted again."""

    def write() -> dict[str, int]:
        make_room_to_erase(directory := admin.registry.settings.directory)
        changes = [(device_id(events.site, tie.storage), b"", NEVER) for tie in going if tie.storage]
        return announce(admin.registry, Journal(directory).put_all(Kind.REVOCATION, events.site.id, changes))

    await others_follow(admin, await admin.redis.run(write))
    await admin.pair_changes.retract(events, linked_id, going, ties)


def _devices(admin: Admin, events: SiteEvents, ties: Collection[Tie]) -> Devices:
    by_id = defaultdict(list)
    for tie in sorted(ties, key=attrgetter("paired_at"), reverse=True):
        by_id[device_id(events.site, tie.storage)].append(tie)
    revoked = Journal(admin.registry.settings.directory).get(Kind.REVOCATION, events.site.id, by_id)
    ids = [each for each in by_id if each not in revoked]
    latest = [by_id[each][0] for each in ids[:MAX_DEVICES]]
    wanted = {"visitor_ids": {tie.visitor_id for tie in latest}, "storages": {tie.storage for tie in latest}}
    seen = {row["lineage"]: row for row in events.query("pairs/last_seen", SCAN, **wanted)} if latest else {}
    devices = []
    for own_id, tie in zip(ids, latest, strict=False):
        row, own = seen.get(tie.storage, {}), by_id[own_id]
        details = browser_details(row["agent"], row["version"], "") if row.get("agent") else None
        browser, system = (details.browser_name, details.os) if details else (None, None)
        told = browser, system, row.get("country") or None
        times = min(each.first_at for each in own), max(tie.paired_at, row.get("seen_at", 0))
        devices.append(Device(own_id, tie.visitor_id, *told, *times, any(each.trusted_at for each in own)))
    return Devices(sorted(devices, key=attrgetter("last_seen_at"), reverse=True), len(ids) - len(devices))
