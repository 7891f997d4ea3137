"""Links between visitors and accounts: confirmed pairs, and what browsers have claimed."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

import msgspec

from tracio.events.query.scope import WIDE_SCAN, SiteEvents

MAX_LINKS = 50_000  # of one query

NodeKind = Literal["visitor", "account"]


class Node(NamedTuple):
    kind: NodeKind
    name: str


class Link(msgspec.Struct, frozen=True, gc=False):
    visitor_id: str
    linked_id: str
    is_confirmed: int
    events: int
    first_seen_at: int
    last_seen_at: int

    @property
    def source(self) -> Literal["backend", "browser"]:
        return "backend" if self.is_confirmed else "browser"

    @property
    def ends(self) -> tuple[Node, Node]:
        return Node("visitor", self.visitor_id), Node("account", self.linked_id)


def names_of(nodes: Iterable[tuple[str, str]], kind: NodeKind) -> list[str]:
    return [name for own, name in nodes if own == kind]


def links_of(
    events: SiteEvents, kind: NodeKind, names: Collection[str], *, claimed: bool, each: int = MAX_LINKS
) -> list[Link]:
    """Up to `each` for one name: confirmed ones first, and the latest first."""
    return _query(events, kind=kind, names=names, claimed=claimed, each=each) if names else []


def shared_links(events: SiteEvents, *, claimed: bool, each: int) -> list[Link]:
    """Those of every visitor that has had more than one account."""
    return _query(events, kind=None, claimed=claimed, each=each)


def _query(events: SiteEvents, **values: object) -> list[Link]:
    return msgspec.convert(events.query("connections/links", WIDE_SCAN, limit=MAX_LINKS, **values), list[Link])
