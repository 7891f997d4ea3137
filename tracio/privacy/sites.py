"""A removed site's data. The erasure log carries the removal, so that every host acts on it, however late.

A site that is merely missing from the control document is never purged: that copy could be old, or the wrong one.
"""

from itertools import islice

from tracio.base.clock import now_ms
from tracio.control.document import Control
from tracio.control.nodes import Client, Nodes
from tracio.stores.journal.erasures import Erasure
from tracio.stores.redis.keys import pattern

KEYS_PER_ROUND = 1_000


def removal_of(site_id: int) -> Erasure:
    return Erasure(site_id, "", now_ms())


def delete_keys(nodes: Nodes, control: Control, site_id: int) -> dict[str, Exception]:
    """Deletes the site's Redis keys, and returns the failures by node."""

    def delete(client: Client) -> None:
        keys = client.scan_iter(pattern(site_id), count=KEYS_PER_ROUND)
        while some := list(islice(keys, KEYS_PER_ROUND)):
            client.unlink(*some)

    return nodes.on_each(control.nodes, control.layout.is_cluster, delete)[1]
