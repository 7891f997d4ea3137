"""The visitors and accounts that links lead to from one of them, within a number of steps."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from tracio.decisions.graph.links import MAX_LINKS, Link, Node, NodeKind, names_of

MAX_DEPTH = 6
MAX_NODES = 2_000
MAX_PARTNERS = 50  # a visitor or account with more is a hub, such as a kiosk, and ties no one together

FindLinks = Callable[[NodeKind, list[str], int], list[Link]]  # as Links.of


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

    def partners(self) -> Counter[Node]:
        return Counter(node for ends in self.links for node in ends)

    def shared_devices(self) -> int:
        return len(names_of({node for node, count in self.partners().items() if count > 1} | self.hubs, "visitor"))

    def certain(self) -> set[Node]:
        """The nodes that confirmed pairs tie to the start without passing a hub.

        A browser's claim proves nothing, and an account that was only attempted may be a victim, even at the start.
        """
        own = {link.source for ends, link in self.links.items() if self.start in ends}
        if self.start.kind == "account" and "attempt" in own and "backend" not in own:
            return set()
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
    find: FindLinks, start: Node, depth: int, *, most: int = MAX_PARTNERS, looks_ahead: bool = False
) -> Subgraph:
    """One query for each step. With `looks_ahead`, one more finds hubs among the last, and links beyond."""
    subgraph, edge = Subgraph({start: 0}), [start]
    for step in range(1, depth + looks_ahead + 1):
        names, each = [node.name for node in edge], MAX_NODES if step == 1 else most + 1
        links = find(edge[0].kind, names, each)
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
