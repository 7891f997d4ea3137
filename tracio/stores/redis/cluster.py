"""A view of Redis Cluster: which primary owns which slot."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

from tracio._core.redis.connection import RedisConnection
from tracio._core.redis.stores import ClusterStore
from tracio.base.fatal import start_critical
from tracio.control.nodes import known_members, read_members
from tracio.control.urls import at_address
from tracio.stores.redis.connections import RedisNode

REFRESH_S = 0.5


def _address(host: bytes | None, port: int) -> str:
    """A cluster that does not know how it is reached gives no host, which `at_address` reads as the seed's."""
    return f"{(host or b'').decode()}:{port}"


class Cluster:
    def __init__(self, url: str, directory: Path, open_node: Callable[[str], RedisNode]) -> None:
        self._url = url
        self._directory = directory
        self._open_node = open_node
        self._seed = open_node(url)
        self._members: dict[str, RedisNode] = {}  # replicas too, so that a promoted one is already connected
        for address in known_members(directory):
            self._member(address)
        self._tasks: set[asyncio.Future[object]] = set()
        self.store = ClusterStore(self._seed.connection, self._connect)
        self._refresher = start_critical(self._keep_fresh())

    @property
    def nodes(self) -> list[RedisNode]:
        return [self._seed, *self._members.values()]

    def stop(self) -> None:
        self._refresher.cancel()

    async def refresh(self) -> None:
        for node in self.nodes:
            await node.tried.wait()
            slots = await node.connection.call("CLUSTER", "SLOTS") if node.connection.is_up else None
            if isinstance(slots, list) and slots:
                break
        else:  # the supervisor may know a replica that was too new for CLUSTER SLOTS
            for address in read_members(self._directory) or []:
                self._member(address)
            return
        ranges = [(first, last, [_address(host, port) for host, port, *_ in at]) for first, last, *at in slots]
        members = {address: self._member(address) for _, _, addresses in ranges for address in addresses}
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(REFRESH_S):
                for member in members.values():
                    await member.tried.wait()
        self.store.assign([(first, last, members[addresses[0]].connection) for first, last, addresses in ranges])
        for address in self._members.keys() - members.keys():
            if self._members[address].tried.is_set() and not self._members[address].connection.is_up:
                await self._members.pop(address).close()

    async def _keep_fresh(self) -> None:
        """Redirects correct single slots. Only CLUSTER SLOTS shows which replica has replaced a dead primary."""
        while True:
            await asyncio.sleep(REFRESH_S)
            await self.refresh()

    def _member(self, address: str) -> RedisNode:
        if address not in self._members:
            self._members[address] = self._open_node(at_address(self._url, address))
        return self._members[address]

    def _connect(self, address: str, then: Callable[[RedisConnection], None]) -> None:
        node = self._member(address)
        if node.tried.is_set():
            then(node.connection)
            return
        task: asyncio.Future[object] = asyncio.ensure_future(node.tried.wait())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: then(node.connection))
