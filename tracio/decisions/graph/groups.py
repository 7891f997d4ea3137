"""The groups of accounts that shared devices tie together, which the dashboard calls rings."""

from collections import Counter, defaultdict
from collections.abc import Callable
from operator import attrgetter
from typing import Literal, NamedTuple

import msgspec

from tracio.base.clock import DAY_MS, now_ms
from tracio.decisions.graph.links import MAX_LINKS, Link, Links, Node, NodeKind, names_of, only_attempted
from tracio.decisions.graph.scores import RECENT_DAYS, recent_risk_of
from tracio.decisions.graph.subgraph import MAX_NODES, MAX_PARTNERS, FindLinks, reachable, subgraph_around

MAX_RANKED = 100  # by size, and as many by growth
JUDGED_VISITORS = 5  # of each group, the busiest
NAMED_ACCOUNTS = 3

Order = Literal["size", "growth", "risk"]


class AccountGroup(msgspec.Struct):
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
    attempted_accounts: int = 0  # of `accounts`, those that no device here has confirmed


class RankedGroups(NamedTuple):
    ranked: list[AccountGroup]
    total: int
    is_truncated: bool


_ORDERS: dict[str, Callable[[AccountGroup], tuple[int, ...]]] = {
    "size": attrgetter("accounts", "shared_devices", "last_seen_at"),
    "growth": attrgetter("new_accounts", "accounts", "last_seen_at"),
    "risk": lambda group: (group.score, group.reviews + group.blocks, group.accounts),
}


def find_groups(source: Links, order: Order) -> RankedGroups:
    links = source.shared(MAX_NODES)
    groups = groups_in(links, now_ms() - RECENT_DAYS * DAY_MS)
    tops = (sorted(groups, key=_ORDERS[by], reverse=True)[:MAX_RANKED] for by in ("size", "growth"))
    ranked = list({id(group): group for top in tops for group in top}.values())
    risk = recent_risk_of(source.events, [Node("visitor", each) for group in ranked for each in group.visitor_ids])
    find = _finder_among(links)
    for group in ranked:
        subgraph = subgraph_around(find, Node("visitor", group.visitor_ids[0]), MAX_NODES)  # as Connections counts it
        group.accounts, group.shared_devices = len(names_of(subgraph.steps, "account")), subgraph.shared_devices()
        group.attempted_accounts = len(only_attempted(subgraph.links.values()))
        stops = sum((risk.stops[Node("visitor", each)] for each in group.visitor_ids), Counter[str]())
        group.score = max(risk.scores.get(each, 0) for each in group.visitor_ids)
        group.reviews, group.blocks = stops["review"], stops["block"]
    return RankedGroups(sorted(ranked, key=_ORDERS[order], reverse=True), len(groups), len(links) == MAX_LINKS)


def _finder_among(links: list[Link]) -> FindLinks:
    by_name: dict[NodeKind, dict[str, list[Link]]] = {"visitor": defaultdict(list), "account": defaultdict(list)}
    for link in links:
        by_name["visitor"][link.visitor_id].append(link)
        by_name["account"][link.linked_id].append(link)
    return lambda kind, names, each: [link for name in names for link in by_name[kind][name][:each]]


def groups_in(links: list[Link], new_since_ms: int) -> list[AccountGroup]:
    """A hub ties nothing together: such a visitor is a group of its own, and such an account is left out."""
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
    groups = []
    while shared:
        visitor_ids = names_of(reachable(Node("visitor", next(reversed(shared))), partners), "visitor")
        groups.append(_group_of([shared.pop(each) for each in visitor_ids], new_since_ms))
    return groups


def _group_of(by_visitor: list[list[Link]], new_since_ms: int) -> AccountGroup:
    by_visitor.sort(key=len, reverse=True)
    links = [link for own in by_visitor for link in own]
    accounts = dict.fromkeys(link.linked_id for link in links)
    return AccountGroup(
        visitor_ids=[own[0].visitor_id for own in by_visitor[:JUDGED_VISITORS]],
        some_accounts=list(accounts)[:NAMED_ACCOUNTS],
        accounts=len(accounts),
        shared_devices=len(by_visitor),
        new_accounts=len(accounts.keys() - {link.linked_id for link in links if link.first_seen_at < new_since_ms}),
        last_seen_at=max(link.last_seen_at for link in links),
        is_hub=len(by_visitor[0]) > MAX_PARTNERS,
    )
