"""Links between visitors and accounts: confirmed pairs, attempts, and what browsers have claimed."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

import msgspec

from tracio.events.query.scope import WIDE_SCAN, SiteEvents

MAX_LINKS = 50_000  # of one query

NodeKind = Literal["visitor", "account"]
Source = Literal["backend", "attempt", "browser"]


class Node(NamedTuple):
    kind: NodeKind
    name: str


class Link(msgspec.Struct, frozen=True, gc=False):
    visitor_id: str
    linked_id: str
    is_confirmed: int
    events: int  # that have this linked ID
    first_seen_at: int
    last_seen_at: int
    attempts: int = 0

    @property
    def source(self) -> Source:
        return "backend" if self.is_confirmed else "attempt" if self.attempts else "browser"

    @property
    def ends(self) -> tuple[Node, Node]:
        return Node("visitor", self.visitor_id), Node("account", self.linked_id)


def names_of(nodes: Iterable[tuple[str, str]], kind: NodeKind) -> list[str]:
    return [name for own, name in nodes if own == kind]


def only_attempted(links: Collection[Link]) -> set[str]:
    """The accounts that these links attempted, and that none confirms."""
    return {link.linked_id for link in links if link.attempts} - {link.linked_id for link in links if link.is_confirmed}


class Links(NamedTuple):
    """A site's confirmed pairs, and perhaps more."""

    events: SiteEvents
    claimed: bool = False
    attempted: bool = False

    def of(self, kind: NodeKind, names: Collection[str], each: int = MAX_LINKS) -> list[Link]:
        """Up to `each` for one name: confirmed ones first, and the latest first."""
        return self._query(kind=kind, names=names, each=each) if names else []

    def shared(self, each: int) -> list[Link]:
        """Those of every visitor that has had more than one account."""
        return self._query(kind=None, each=each)

    def _query(self, **values: object) -> list[Link]:
        sources = {"claimed": self.claimed, "attempted": self.attempted}
        rows = self.events.query("connections/links", WIDE_SCAN, limit=MAX_LINKS, **sources, **values)
        return msgspec.convert(rows, list[Link])
