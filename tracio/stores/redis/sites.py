"""From the control document's rings to a Store for each site."""

import asyncio
from pathlib import Path

from tracio._core.base.meters import Meters
from tracio._core.base.outbox import Outbox
from tracio._core.redis.commands import Store
from tracio._core.redis.connection import RedisConnection
from tracio._core.redis.stores import RingStore
from tracio.control.document import Control
from tracio.control.nodes import real_url
from tracio.stores.redis.cluster import Cluster
from tracio.stores.redis.connections import RedisNode

SHARED = 0  # no site has this ID


class SiteStores:
    def __init__(self, directory: Path, outbox: Outbox, meters: Meters) -> None:
        self._directory = directory
        self._outbox = outbox
        self._meters = meters
        self._nodes: dict[str, RedisNode] = {}  # by URL
        self._cluster: Cluster | None = None
        self._stores: dict[int, RingStore] = {}

    @property
    def nodes(self) -> list[RedisNode]:
        return self._cluster.nodes if self._cluster else list(self._nodes.values())

    def reaches(self, control: Control) -> bool:
        """Whether `assign` can be called with no `connect` before it."""
        if self._cluster:
            return True
        return all(url in self._nodes and self._nodes[url].tried.is_set() for url in control.nodes.values())

    async def connect(self, control: Control) -> None:
        """Gives each new node one chance to connect, so that using it fails no request needlessly."""
        if control.layout.is_cluster:
            if self._cluster is None:
                (url,) = control.nodes.values()
                self._cluster = Cluster(url, self._directory, self._open_node)
                await self._cluster.refresh()
            return
        for url in set(control.nodes.values()) - self._nodes.keys():
            self._nodes[url] = self._open_node(url)
        for node in self.nodes:
            await node.tried.wait()

    def assign(self, control: Control) -> dict[int, Store]:
        """The store of each site. Stores are reassigned in place, so that requests in flight follow."""
        if self._cluster:
            return dict.fromkeys((site.id for site in control.sites), self._cluster.store)
        apart = {*control.layout.dedicated, *(control.move.target.dedicated if control.move else ())}
        for owner in {SHARED, *apart, *self._stores}:
            ring, mirror = control.rings_of(owner)
            self._stores.setdefault(owner, RingStore()).assign(self._connections(ring), self._connections(mirror or {}))
        return {site.id: self._stores[site.id if site.id in apart else SHARED] for site in control.sites}

    async def settle(self, control: Control) -> None:
        """Waits until every command sent so far has been answered, and closes the nodes that have left."""
        await asyncio.gather(*(node.connection.call("PING") for node in self.nodes))
        for url in self._nodes.keys() - control.nodes.values():
            await self._nodes.pop(url).close()

    async def close(self) -> None:
        if self._cluster:
            self._cluster.stop()
        await asyncio.gather(*(node.close() for node in self.nodes))

    def _open_node(self, url: str) -> RedisNode:
        return RedisNode(real_url(url, self._directory), self._outbox, self._meters)

    def _connections(self, ring: dict[str, str]) -> dict[str, RedisConnection]:
        return {name: self._nodes[url].connection for name, url in ring.items()}
