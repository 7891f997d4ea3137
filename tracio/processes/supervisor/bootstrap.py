"""Compares the settings' Redis nodes with the control document at start. The document wins, so no profile is lost."""

import logging

import msgspec

from tracio.base.errors import OperatorError
from tracio.control.document import PRIVATE_NODE, PRIVATE_URL, Control, Layout
from tracio.control.registry import KEY, Registry
from tracio.control.sites import add_demo_site
from tracio.control.urls import redact
from tracio.stores.redis.server import find_redis_server

log = logging.getLogger(__name__)


def bootstrap(registry: Registry) -> Control:
    control, given = registry.latest(), registry.given_nodes
    if not control.nodes:
        _create_ring(registry)
    elif given and given != control.layout.shared:
        _reconcile(registry, control, given)
    control = registry.latest()
    registry.vault.reseal()
    return control


def _create_ring(registry: Registry) -> None:
    given, is_cluster = registry.given_nodes, bool(registry.settings.redis_cluster)
    if not given:
        find_redis_server()
    for name, error in registry.nodes.on_each(given, is_cluster, lambda client: client.ping())[1].items():
        raise OperatorError(f"cannot use Redis node {name} at {redact(given[name])}: {error}")

    def found(control: Control) -> None:
        if control.nodes:  # another host was quicker
            return
        control.layout = Layout(given or {PRIVATE_NODE: PRIVATE_URL}, is_cluster=is_cluster)
        if registry.settings.demo_site and not given and not control.sites:
            add_demo_site(control)

    registry.edit(found)


def _reconcile(registry: Registry, control: Control, given: dict[str, str]) -> None:
    layout = control.layout
    if layout.is_cluster != bool(registry.settings.redis_cluster):
        raise OperatorError("this data directory's profiles cannot move between a ring and Redis Cluster")
    if list(control.nodes.values()) == [PRIVATE_URL]:
        raise OperatorError(
            "this data directory's profiles are in its private Redis; start without --redis, and move them with "
            f"`tracio ring add NAME=URL` and `tracio ring remove {PRIVATE_NODE}`"
        )
    moved = {name: url for name, url in given.items() if _has_moved(registry, control, name, url)}
    if moved and not control.move:
        log.warning("Redis nodes have new addresses", extra={"nodes": sorted(moved)})

        def readdress(control: Control) -> None:
            def updated(ring: dict[str, str]) -> dict[str, str]:
                return {name: moved.get(name, url) for name, url in ring.items()}

            dedicated = {site: updated(ring) for site, ring in control.layout.dedicated.items()}
            control.layout = msgspec.structs.replace(
                control.layout, shared=updated(control.layout.shared), dedicated=dedicated
            )

        registry.edit(readdress)
    if given != registry.vault.current().layout.shared:
        log.warning(
            "the redis setting is out of date, so the stored ring is used; `tracio ring status` shows it",
            extra={"given": sorted(given), "ring": sorted(layout.shared)},
        )


def _has_moved(registry: Registry, control: Control, name: str, url: str) -> bool:
    """A name's new URL counts if it leads to the same data as the old one, or replaces one that is dead.

    A node that once left the ring may still answer, and an outdated setting must not bring it back.
    """
    if control.nodes.get(name, url) == url:
        return False
    both = {"old": control.nodes[name], "new": url}
    copies = registry.nodes.on_each(both, control.layout.is_cluster, lambda client: client.get(KEY))[0]
    if "new" not in copies:
        return False
    if "old" in copies:
        return registry.nodes.share_data(url, control.nodes[name], control.layout.is_cluster)
    found = registry.vault.open(copies["new"], f"Redis node {name}") if copies["new"] else control
    return found.deployment == control.deployment and name in found.nodes
