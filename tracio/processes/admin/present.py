"""Stored events with their velocity."""

from collections.abc import Sequence

from tracio.events.present.event import event_of
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Stored
from tracio.events.query.velocity import Counts, velocities
from tracio.events.shapes import Event
from tracio.processes.admin.arrival import velocity_of
from tracio.processes.admin.state import Admin


def present(events: SiteEvents, page: Sequence[Stored], with_velocity: bool = True) -> list[Event]:
    counts: list[Counts] = velocities(events, page) if with_velocity else [{} for _ in page]
    return [event_of(events.ids, row, counted) for row, counted in zip(page, counts, strict=True)]


async def present_one(admin: Admin, events: SiteEvents, row: Stored) -> Event:
    return event_of(events.ids, row, await velocity_of(admin, events, row))
