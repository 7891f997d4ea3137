"""tracio's visitor IDs beside those of another service, which a site has put in a tag of its events."""

import string
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from tracio.events.query.scope import SCAN, SiteEvents

MAX_EXAMPLES = 5
MAX_EXAMPLE_IDS = 5


class IdPair(msgspec.Struct, array_like=True):
    visitor_id: str
    other_id: str
    events: int


class Example(msgspec.Struct):
    id: str
    count: int  # of the IDs that it has on the other side
    ids: list[str]  # the first few


class Comparison(msgspec.Struct):
    events: int
    visitor_ids: int
    other_ids: int
    returning_events: int  # an event whose two IDs come nowhere else agrees by default, so it says nothing
    agreeing_events: int  # of those; their two IDs only ever come together
    agreement: float | None
    splits: int  # other IDs that have several of tracio's
    merges: int  # tracio's IDs that have several of the other's
    largest_splits: list[Example]
    largest_merges: list[Example]


def all_pairs(events: SiteEvents, tag: str, start_ms: int) -> Iterator[list[IdPair]]:
    """A page for each character that a visitor ID can start with."""
    for first in string.digits + string.ascii_letters:
        if rows := events.query("tagged", SCAN, tag=tag, start=start_ms, first=first, next=chr(ord(first) + 1)):
            yield [IdPair(**row) for row in rows]


def compare(pairs: Iterable[IdPair]) -> Comparison:
    by_visitor: dict[str, dict[str, int]] = defaultdict(dict)
    by_other: dict[str, dict[str, int]] = defaultdict(dict)
    for pair in pairs:
        by_visitor[pair.visitor_id][pair.other_id] = by_other[pair.other_id][pair.visitor_id] = pair.events
    total = sum(sum(others.values()) for others in by_visitor.values())
    one_to_one = [
        count
        for others in by_visitor.values()
        for other_id, count in others.items()
        if len(others) == len(by_other[other_id]) == 1
    ]
    returning, agreeing = total - one_to_one.count(1), sum(one_to_one) - one_to_one.count(1)
    splits, merges = _with_several(by_other), _with_several(by_visitor)
    return Comparison(
        events=total,
        visitor_ids=len(by_visitor),
        other_ids=len(by_other),
        returning_events=returning,
        agreeing_events=agreeing,
        agreement=agreeing / returning if returning else None,
        splits=len(splits),
        merges=len(merges),
        largest_splits=splits[:MAX_EXAMPLES],
        largest_merges=merges[:MAX_EXAMPLES],
    )


def _with_several(partners: dict[str, dict[str, int]]) -> list[Example]:
    found = (Example(name, len(ids), sorted(ids)[:MAX_EXAMPLE_IDS]) for name, ids in partners.items() if len(ids) > 1)
    return sorted(found, key=lambda each: (-each.count, each.id))
