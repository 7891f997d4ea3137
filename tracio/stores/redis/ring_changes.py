"""What `ring add` and `ring remove` would make of the layout."""

from tracio.base.errors import OperatorError
from tracio.control.document import Control, Layout

MAX_NODES = 256
NO_RING = "there is no ring yet; start `tracio serve` once, or give the right --data-dir or --redis"


def with_node(control: Control, name: str, url: str, site: str | None) -> Layout:
    """The layout with the node in the shared ring, or in the site's own."""
    layout = _changeable(control)
    if name in layout.nodes or url in layout.nodes.values():
        raise OperatorError(f"a node with the name {name} or its URL is already in a ring")
    if len(layout.nodes) >= MAX_NODES:
        raise OperatorError(f"there are {MAX_NODES} nodes, which is the limit")
    if site is None:
        return Layout({**layout.shared, name: url}, layout.dedicated)
    site_id = control.site(site).id
    return Layout(layout.shared, {**layout.dedicated, site_id: {**layout.dedicated.get(site_id, {}), name: url}})


def without_node(control: Control, name: str) -> Layout:
    """A site whose ring loses its last node returns to the shared ring."""
    layout = _changeable(control)
    if name not in layout.nodes:
        raise OperatorError(f"no node is named {name}; the nodes are {', '.join(sorted(layout.nodes))}")
    if list(layout.shared) == [name]:
        raise OperatorError(f"{name} is the last node of the shared ring; add another first")
    return drop_node(layout, name)


def drop_node(layout: Layout, name: str) -> Layout:
    def rest(ring: dict[str, str]) -> dict[str, str]:
        return {other: url for other, url in ring.items() if other != name}

    return Layout(rest(layout.shared), {site: rest(ring) for site, ring in layout.dedicated.items() if rest(ring)})


def _changeable(control: Control) -> Layout:
    if control.layout.is_cluster:
        raise OperatorError("Redis Cluster places keys itself; reshard it with `redis-cli --cluster`")
    if not control.nodes:
        raise OperatorError(NO_RING)
    return control.layout
