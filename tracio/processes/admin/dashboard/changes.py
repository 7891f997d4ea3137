"""What a changed signal was, and what it became. Of most signals, an event stores only that they changed."""

from itertools import zip_longest
from typing import NamedTuple

from tracio.events.shapes import Event


class SignalChange(NamedTuple):
    signal: str
    old: object  # None where it is not known
    new: object


def changes_in(events: list[Event]) -> dict[str, list[SignalChange]]:
    """By event ID. The events are one visitor's, newest first, and each is compared with the one before."""
    return {event.event_id: _between(earlier, event) for event, earlier in zip_longest(events, events[1:])}


def _between(earlier: Event | None, event: Event) -> list[SignalChange]:
    before, after = _values(earlier) if earlier else {}, _values(event)
    return [
        SignalChange(name, before.get(name) if before.get(name) != after.get(name) else None, after.get(name))
        for name in event.tracio.changed
    ]


def _values(event: Event) -> dict[str, object]:
    return {**event.tracio.signals, "user_agent": event.user_agent}
