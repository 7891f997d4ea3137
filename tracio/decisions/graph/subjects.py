"""Finding an account by part of its name, and what a visitor's or an account's events add up to."""

from typing import Literal, NamedTuple

from tracio.decisions.graph.links import Node
from tracio.events.query.filters import END_OF_TIME_MS, Filters
from tracio.events.query.scope import SCAN, SiteEvents


class Occurrences(NamedTuple):
    about: list[str]  # a city, a country and a network; a finding's position; or an item of `related`
    total: int
    first_seen_at: int
    last_seen_at: int


class Named(NamedTuple):
    name: str
    last_seen_at: int


def filters_of(node: Node) -> Filters:
    return Filters(visitor_id=node.name) if node.kind == "visitor" else Filters(linked_id=node.name, with_attempts=True)


def tally(events: SiteEvents, node: Node, by: Literal["place", "finding", "relation"], limit: int) -> list[Occurrences]:
    """The commonest first."""
    everything = {"filters": filters_of(node), "start": 0, "end": END_OF_TIME_MS}
    return [Occurrences(**row) for row in events.query("connections/tally", SCAN, **everything, by=by, limit=limit)]


def accounts_named(events: SiteEvents, part: str, limit: int, after: str = "") -> list[Named]:
    """In any letter case, and in order of name."""
    return [Named(**row) for row in events.query("connections/accounts", SCAN, part=part, after=after, limit=limit)]
