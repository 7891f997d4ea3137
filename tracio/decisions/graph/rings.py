"""A site's rings: the groups of accounts that shared devices tie together."""

from collections import Counter, defaultdict
from collections.abc import Callable
from operator import attrgetter
from typing import Literal, NamedTuple

import msgspec

from tracio.base.clock import DAY_MS, now_ms
from tracio.decisions.graph.cluster import MAX_NODES, MAX_PARTNERS, reachable
from tracio.decisions.graph.links import MAX_LINKS, Link, Node, names_of, shared_links
from tracio.decisions.graph.scores import RECENT_DAYS, standing_of
from tracio.events.query.scope import SiteEvents

MAX_RANKED = 100  # by size, and as many by growth
JUDGED_VISITORS = 5  # of each ring, the busiest
NAMED_ACCOUNTS = 3

Order = Literal["size", "growth", "risk"]


class Ring(msgspec.Struct):
    visitor_ids: list[str]  # the busiest
    some_accounts: list[str]
    accounts: int
    shared_devices: int
    new_accounts: int  # within RECENT_DAYS, like the next three
    last_seen_at: int
    is_hub: bool
    score: int = 0
    reviews: int = 0
    blocks: int = 0


class Rings(NamedTuple):
    ranked: list[Ring]
    total: int
    is_truncated: bool


_ORDERS: dict[str, Callable[[Ring], tuple[int, ...]]] = {
    "size": attrgetter("accounts", "shared_devices", "last_seen_at"),
    "growth": attrgetter("new_accounts", "accounts", "last_seen_at"),
    "risk": lambda ring: (ring.score, ring.reviews + ring.blocks, ring.accounts),
}


def find_rings(events: SiteEvents, order: Order, *, claimed: bool) -> Rings:
    links = shared_links(events, claimed=claimed, each=MAX_NODES)
    rings = rings_in(links, now_ms() - RECENT_DAYS * DAY_MS)
    tops = (sorted(rings, key=_ORDERS[by], reverse=True)[:MAX_RANKED] for by in ("size", "growth"))
    ranked = list({id(ring): ring for top in tops for ring in top}.values())
    standing = standing_of(events, [Node("visitor", each) for ring in ranked for each in ring.visitor_ids])
    for ring in ranked:
        stops = sum((standing.stops[Node("visitor", each)] for each in ring.visitor_ids), Counter[str]())
        ring.score = max(standing.scores.get(each, 0) for each in ring.visitor_ids)
        ring.reviews, ring.blocks = stops["review"], stops["block"]
    return Rings(sorted(ranked, key=_ORDERS[order], reverse=True), len(rings), len(links) == MAX_LINKS)


def rings_in(links: list[Link], new_since_ms: int) -> list[Ring]:
    """A hub ties nothing together: such a visitor is a ring of its own, and such an account is left out."""
    by_visitor, devices = defaultdict(list), Counter(link.linked_id for link in links)
    for link in links:
        if devices[link.linked_id] <= MAX_PARTNERS:
            by_visitor[link.visitor_id].append(link)
    shared = {visitor_id: own for visitor_id, own in by_visitor.items() if len(own) > 1}
    partners = defaultdict(list)
    followed = (link for own in shared.values() if len(own) <= MAX_PARTNERS for link in own)
    for visitor, account in (link.ends for link in followed if devices[link.linked_id] > 1):
        partners[visitor].append(account)
        partners[account].append(visitor)
    rings = []
    while shared:
        visitor_ids = names_of(reachable(Node("visitor", next(reversed(shared))), partners), "visitor")
        rings.append(_ring_of([shared.pop(each) for each in visitor_ids], new_since_ms))
    return rings


def _ring_of(by_visitor: list[list[Link]], new_since_ms: int) -> Ring:
    by_visitor.sort(key=len, reverse=True)
    links = [link for own in by_visitor for link in own]
    accounts = dict.fromkeys(link.linked_id for link in links)
    return Ring(
        visitor_ids=[own[0].visitor_id for own in by_visitor[:JUDGED_VISITORS]],
        some_accounts=list(accounts)[:NAMED_ACCOUNTS],
        accounts=len(accounts),
        shared_devices=len(by_visitor),
        new_accounts=len(accounts.keys() - {link.linked_id for link in links if link.first_seen_at < new_since_ms}),
        last_seen_at=max(link.last_seen_at for link in links),
        is_hub=len(by_visitor[0]) > MAX_PARTNERS,
    )
