"""Velocity: what an event's visitor, linked ID and address did in the windows that end with it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tracio.events.database import DatabaseError
from tracio.events.queries import Sql
from tracio.events.store import LOOKUP, SiteEvents, Stored, address_range

WINDOWS_MS = (300_000, 3_600_000, 86_400_000)

Counts = dict[str, list[int]]  # by measure, a count for each window


class _Subject(NamedTuple):
    column: Sql
    of: Callable[[Stored], str | bytes]
    measures: dict[str, Sql | None]  # what each counts the distinct values of; None counts events


_SUBJECTS = (
    _Subject(
        Sql("visitor_id"),
        lambda event: event.visitor_id,
        {"events": None, "distinct_ip": Sql("ip"), "distinct_linked_id": Sql("link")},
    ),
    _Subject(Sql("address"), lambda event: address_range(event.ip_address)[0], {"ip_events": None}),
    _Subject(
        Sql("linked_id"),
        lambda event: event.linked_id,
        {"distinct_visitor_id_by_linked_id": Sql("visitor"), "distinct_ip_by_linked_id": Sql("ip")},
    ),
)


def velocities(events: SiteEvents, page: Sequence[Stored]) -> list[Counts]:
    """A subject too busy to count within the limits loses its measures, so that its events can still be read."""
    counts: list[Counts] = [{} for _ in page]
    for subject in _SUBJECTS:
        positions = [position for position, event in enumerate(page) if subject.of(event)]
        if not positions:
            continue
        subjects, times = [subject.of(page[i]) for i in positions], [page[i].timestamp for i in positions]
        try:
            rows = events.query(
                "velocity",
                LOOKUP,
                column=subject.column,
                measures=subject.measures,
                subjects=subjects,
                times=times,
                spans=list(_spans(subjects, times)),
                edges=sorted({time + 1 - window for time in times for window in (0, *WINDOWS_MS)}),
                windows_ms=WINDOWS_MS,
            )
        except DatabaseError as error:
            if error.is_over_limit:
                continue
            raise
        for row in rows:
            counts[positions[row["anchor"]]] |= {measure: row[measure] for measure in subject.measures}
    return counts


def _spans(subjects: Sequence[str | bytes], times: Sequence[int]) -> Iterator[tuple[str | bytes, int, int]]:
    """For each subject, the one range of time that covers all its windows."""
    for subject in dict.fromkeys(subjects):
        own = [time for other, time in zip(subjects, times, strict=True) if other == subject]
        yield subject, min(own) + 1 - max(WINDOWS_MS), max(own)
