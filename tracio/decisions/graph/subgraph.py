"""The visitors and accounts that links lead to from one of them, within a number of steps."""

from collections import defaultdict
from dataclasses import dataclass, field

from tracio.decisions.graph.links import MAX_LINKS, Link, Node, links_of
from tracio.events.query.scope import SiteEvents

MAX_DEPTH = 6
MAX_NODES = 2_000
MAX_PARTNERS = 50  # a visitor or account with more is a hub, such as a kiosk, and ties no one together


@dataclass
class Subgraph:
    steps: dict[Node, int]  # from the start, in the order found
    parents: dict[Node, Node] = field(default_factory=dict)
    links: dict[tuple[Node, Node], Link] = field(default_factory=dict)
    hubs: set[Node] = field(default_factory=set)
    is_full: bool = False
    goes_on: bool = False  # beyond the depth

    @property
    def start(self) -> Node:
        return next(iter(self.steps))

    @property
    def is_truncated(self) -> bool:
        return self.is_full or bool(self.hubs - {self.start})

    def certain(self) -> set[Node]:
        """The nodes that confirmed pairs tie to the start without passing a hub. A browser's claim proves nothing."""
        partners = defaultdict(list)
        for (visitor, account), link in self.links.items():
            if link.is_confirmed and visitor not in self.hubs and account not in self.hubs:
                partners[visitor].append(account)
                partners[account].append(visitor)
        return set(reachable(self.start, partners))


def reachable(start: Node, partners: dict[Node, list[Node]]) -> list[Node]:
    found, seen = [start], {start}
    for node in found:
        fresh = [other for other in partners.get(node, ()) if other not in seen]
        seen.update(fresh)
        found += fresh
    return found


def subgraph_around(
    events: SiteEvents, start: Node, depth: int, *, claimed: bool, most: int = MAX_PARTNERS, looks_ahead: bool = False
) -> Subgraph:
    """One query for each step. With `looks_ahead`, one more finds hubs among the last, and links beyond."""
    subgraph, edge = Subgraph({start: 0}), [start]
    for step in range(1, depth + looks_ahead + 1):
        names, each = [node.name for node in edge], MAX_NODES if step == 1 else most + 1
        links = links_of(events, edge[0].kind, names, claimed=claimed, each=each)
        subgraph.is_full |= len(links) == MAX_LINKS
        partners = defaultdict(list)
        for link in links:
            own, other = link.ends if edge[0].kind == "visitor" else link.ends[::-1]
            partners[own].append((other, link))
        edge = []
        for own, theirs in partners.items():
            if len(theirs) > most:
                subgraph.hubs.add(own)
            for other, link in theirs:
                if other not in subgraph.steps and (own == start or own not in subgraph.hubs):
                    if step > depth:
                        subgraph.goes_on = True
                    elif len(subgraph.steps) == MAX_NODES:
                        subgraph.is_full = True
                    else:
                        subgraph.steps[other], subgraph.parents[other] = step, own
                        edge.append(other)
                if other in subgraph.steps:
                    subgraph.links[link.ends] = link
        if not edge:
            break
    return subgraph
