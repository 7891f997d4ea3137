"""Takes an erased visitor or account out of Redis."""

from collections.abc import Callable, Iterable, Mapping
from typing import assert_never

from tracio._core.decisions.pairs import KNOWN_SCORE, MAILBOX, label_score
from tracio._core.identity.buckets import erase_from_bucket
from tracio._core.identity.listing import trail_of
from tracio._core.identity.machines import erase_machine
from tracio._core.identity.verdicts import erase_verdict
from tracio._core.redis.keys import key_of_hash, key_of_profile, key_of_visitor
from tracio._core.redis.kinds import KeyKind
from tracio._core.redis.ring import Ring
from tracio.base.clock import now_ms
from tracio.control.document import Control
from tracio.control.nodes import Client, Nodes
from tracio.stores.journal.accounts import AccountErasure
from tracio.stores.journal.erasures import Erasure
from tracio.stores.redis.conversion import require_converted

TOMBSTONE_S = 3600  # speaks for the erasure log until every host has it

Owners = Callable[[bytes], list[Client]]  # of a key: two nodes while the ring changes


def erase_profile(nodes: Nodes, control: Control, site_id: int, visitor_id: str) -> bool:
    """Leaves a tombstone in place of the profile and all that it leads to. Returns whether there was a profile."""
    owners = owners_of(nodes, control, site_id)
    key, existed = key_of_profile(site_id, visitor_id), False
    for client in owners(key):
        require_converted(client)
        client.hset(key, "x", "1")  # first, so that visits stop adding to what is removed below
        client.expire(key, TOMBSTONE_S)
        fields = client.hgetall(key)
        trail = trail_of(fields)
        for kind in KeyKind:
            _erase_from(kind, owners, site_id, visitor_id, *trail)
        if stored := fields.keys() - {b"x"}:
            client.hdel(key, *stored)  # last, so that a retry still finds the rest by them
        existed |= b"b" in fields
    return existed


def erase_pairs(nodes: Nodes, control: Control, site_id: int, account: bytes, until_ms: int) -> None:
    """An account's pairs and trust, its mailboxes, its label and that it is known, unless they came later."""
    owners = owners_of(nodes, control, site_id)
    for client in owners(labels := key_of_hash(KeyKind.LABELS, site_id, 0)):
        if 0 < (client.zscore(labels, account) or 0) < label_score((until_ms + 1) * 1000, False):
            client.zrem(labels, account)
    for client in owners(trust := key_of_hash(KeyKind.TRUST, site_id, int.from_bytes(account))):
        for member in filter(None, client.zrangebyscore(trust, KNOWN_SCORE, KNOWN_SCORE + until_ms)):
            for holder in owners(key := key_of_hash(KeyKind.MAILBOX, site_id, int.from_bytes(member[len(MAILBOX) :]))):
                holder.zrem(key, account)
        for base in (0, KNOWN_SCORE):
            client.zremrangebyscore(trust, base, base + until_ms)
    for client in owners(devices := key_of_hash(KeyKind.DEVICES, site_id, int.from_bytes(account))):
        for visitor_id in client.zrangebyscore(devices, "-inf", until_ms):
            for holder in owners(key := key_of_visitor(KeyKind.ACCOUNTS, site_id, visitor_id.decode())):
                holder.zrem(key, account)
        client.zremrangebyscore(devices, "-inf", until_ms)  # last, so that a retry still finds the visitors


def erase_again(nodes: Nodes, control: Control, erasures: Iterable[Erasure | AccountErasure]) -> None:
    """From a Redis that has gone back to before them."""
    for each in erasures:
        if isinstance(each, AccountErasure):
            erase_pairs(nodes, control, each.site_id, each.digest, each.erased_at)
        elif not each.is_removal:
            erase_profile(nodes, control, each.site_id, each.visitor_id)


def paired_visitors(nodes: Nodes, control: Control, site_id: int, account: bytes) -> set[str]:
    key = key_of_hash(KeyKind.DEVICES, site_id, int.from_bytes(account))
    return {each.decode() for client in owners_of(nodes, control, site_id)(key) for each in client.zrange(key, 0, -1)}


def erase_recent(nodes: Nodes, control: Control, site_id: int, events: Mapping[str, Iterable[tuple[int, int]]]) -> None:
    """What decisions keep of an account's events, which are given by visitor as times and suffixes.

    An event that could still be decided is left marked as used. For the formats, see cext/decisions/.
    """
    owners, good_since_ms = owners_of(nodes, control, site_id), now_ms() - TOMBSTONE_S * 1000
    for visitor_id, own in events.items():
        if not (recent := [event for event in own if event[0] > good_since_ms]):
            continue
        for client in owners(key := key_of_visitor(KeyKind.USES, site_id, visitor_id)):
            marks = {suffix.to_bytes(4) + bytes(8): timestamp for timestamp, suffix in recent}
            client.zadd(key, marks)
            client.expire(key, 2 * TOMBSTONE_S)
            if answers := [mark for mark in client.zrange(key, 0, -1) if mark[12:] and mark[:4] + bytes(8) in marks]:
                client.zrem(key, *answers)
        for event in recent:
            erase_verdict(owners, site_id, visitor_id, *event)


def erase_verdicts(nodes: Nodes, control: Control, site_id: int, events: Iterable[tuple[str, int, int]]) -> None:
    """A batch of verdicts names no visitor, so only the events lead to it."""
    owners = owners_of(nodes, control, site_id)
    for event in events:
        erase_verdict(owners, site_id, *event)


def drop_relations(nodes: Nodes, control: Control, site_id: int, visitor_id: str) -> None:
    _unrelate(owners_of(nodes, control, site_id), site_id, visitor_id)


def owners_of(nodes: Nodes, control: Control, site_id: int) -> Owners:
    rings = [(Ring(ring), ring) for ring in control.rings_of(site_id) if ring]

    def owners(key: bytes) -> list[Client]:
        urls = {urls[ring.owner(key)] for ring, urls in rings}
        return [nodes.client(url, control.layout.is_cluster) for url in urls]

    return owners


def _unrelate(owners: Owners, site_id: int, visitor_id: str) -> None:
    for client in owners(index := key_of_visitor(KeyKind.RELATIONS, site_id, visitor_id)):
        for member in client.zrange(index, 0, -1):
            other_id, reverse = member[1:].decode(), member[:1] + visitor_id.encode()
            for owner_id, named in ((visitor_id, member), (other_id, reverse)):
                for holder in owners(key := key_of_profile(site_id, owner_id)):
                    holder.hdel(key, b"k" + named)
            for holder in owners(key := key_of_visitor(KeyKind.RELATIONS, site_id, other_id)):
                holder.zrem(key, reverse)
        client.unlink(index)  # last, so that a retry still finds the others


def _erase_from(
    kind: KeyKind,
    owners: Owners,
    site_id: int,
    visitor_id: str,
    buckets: set[int],
    lineages: set[int],
    addresses: set[int],
) -> None:
    match kind:
        case KeyKind.BUCKET:
            for key in (key_of_hash(kind, site_id, bucket) for bucket in buckets):
                for client in owners(key):
                    erase_from_bucket(client, key, visitor_id)
        case KeyKind.REQUEST:  # a lineage is named after its first contact
            for key in (key_of_hash(kind, site_id, lineage) for lineage in lineages):
                for client in owners(key):
                    client.delete(key)
        case KeyKind.BUSY_VERDICTS | KeyKind.USES | KeyKind.COUNTS:  # release 0.2.0 named counts by their visitor
            for client in owners(key := key_of_visitor(kind, site_id, visitor_id)):
                client.unlink(key)
        case KeyKind.ACCOUNTS:
            for client in owners(key := key_of_visitor(kind, site_id, visitor_id)):
                for account in client.zrange(key, 0, -1):
                    for holder in owners(devices := key_of_hash(KeyKind.DEVICES, site_id, int.from_bytes(account))):
                        holder.zrem(devices, visitor_id)
                client.unlink(key)  # last, so that a retry still finds the accounts
        case KeyKind.RELATIONS:
            _unrelate(owners, site_id, visitor_id)
        case KeyKind.MACHINES:
            for key in (key_of_hash(kind, site_id, address) for address in addresses):
                for client in owners(key):
                    erase_machine(client, key, visitor_id)
        case KeyKind.SPLITS:  # if the former visitor is erased, its pairs go with it
            for client in owners(key := key_of_hash(kind, site_id, 0)):
                for split, _ in client.zscan_iter(key, f"*{visitor_id}*"):
                    client.zrem(key, split)
        case KeyKind.DEVICES:
            pass  # the visitor's accounts lead to them
        case KeyKind.TRUST:
            pass  # it names no visitor, and the storage's token no longer works
        case KeyKind.FILLED | KeyKind.MAILBOX | KeyKind.LABELS:
            pass  # it names no visitor
        case KeyKind.VERDICTS:
            pass  # see erase_verdicts
        case KeyKind.PROFILE:
            pass  # it becomes the tombstone
        case KeyKind.RESERVATION:
            pass  # it expires within seconds, and nothing follows one to an erased visitor
        case KeyKind.ARRIVALS:
            pass  # it names no visitor, and expires within minutes
        case _:
            assert_never(kind)
