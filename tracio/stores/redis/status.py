"""Each Redis node's share, size and health."""

from typing import Any, NamedTuple

import redis

from tracio._core.redis.ring import Ring
from tracio.control.document import Control
from tracio.control.nodes import Client, describe, is_nearly_full
from tracio.control.registry import Registry
from tracio.control.urls import at_address, redact

CLUSTER_SLOTS = 16384

# By node name: its URL; and the site whose ring it is in, and its share.
Placement = tuple[dict[str, str], dict[str, tuple[str | None, float]]]


class NodeStatus(NamedTuple):
    name: str
    url: str  # without its password
    site: str | None  # None in the shared ring, and empty in the ring of a site that was removed
    share: float  # of that ring's keys
    keys: int | None
    memory_bytes: int | None
    health: str  # ok, loading, read-only, nearly full, stalled, refused or down
    detail: str = ""  # the error, if there was one


def ring_status(registry: Registry) -> list[NodeStatus]:
    nodes, places = ring_nodes(registry)
    measured, failures = registry.nodes.on_each(nodes, False, _measure)
    found: dict[str, Any] = measured | {
        name: (None, None, _trouble(error), str(error)) for name, error in failures.items()
    }
    return [NodeStatus(name, redact(nodes[name]), *places[name], *found[name]) for name in sorted(nodes)]


def ring_nodes(registry: Registry) -> Placement:
    control = registry.latest()
    return _cluster_nodes(registry, control) if control.layout.is_cluster else _plain_nodes(control)


def _plain_nodes(control: Control) -> Placement:
    """During a change, the shares are those that it leads to."""
    site_names = {site.id: site.name for site in control.sites}
    places: dict[str, tuple[str | None, float]] = {}
    for layout in (control.layout, *([control.move.target] if control.move else [])):
        places = {name: (ring, 0.0) for name, (ring, _) in places.items()}
        rings = [(None, layout.shared), *((site_names.get(i, ""), r) for i, r in layout.dedicated.items())]
        for label, ring in rings:
            places |= {name: (label, share) for name, share in (Ring(ring).shares() if ring else {}).items()}
    return control.nodes, places


def _cluster_nodes(registry: Registry, control: Control) -> Placement:
    slots = registry.nodes.on_each(control.nodes, True, lambda client: client.cluster_slots())[0]
    if not slots:
        return control.nodes, dict.fromkeys(control.nodes, (None, 1.0))
    ((name, ranges),) = slots.items()
    shares: dict[str, float] = {}
    for (first, last), owners in ranges.items():
        address = "{}:{}".format(*owners["primary"])
        shares[address] = shares.get(address, 0.0) + (last + 1 - first) / CLUSTER_SLOTS
    nodes = {address: at_address(control.nodes[name], address) for address in shares}
    return nodes, {address: (None, share) for address, share in shares.items()}


def _measure(client: Client) -> tuple[int | None, int | None, str]:
    info = describe(client)
    used = info.get("used_memory")
    if info.get("loading"):
        return None, used, "loading"
    if info.get("role", "master") != "master":
        health = "read-only"
    elif is_nearly_full(info):
        health = "nearly full"
    else:
        health = "ok"
    return client.dbsize(), used, health


def _trouble(error: Exception) -> str:
    if isinstance(error, redis.TimeoutError):
        return "stalled"
    if isinstance(error, redis.BusyLoadingError):
        return "loading"
    if isinstance(error, redis.AuthenticationError | redis.ResponseError):
        return "refused"
    return "down"
