"""How a decision knows that a Redis node has lost nothing of its site.

Each node holds a marker for each site, which names the run of the Redis process that it was written to. A node that was
emptied has no marker. One that was restarted, or has taken over from another, has the marker of another run, and may
lack any write since that marker's time. restore.py then copies those from the record.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tracio._core.base.errors import unavailable
from tracio._core.redis.commands import Store, load_script
from tracio._core.redis.keys import key_of_hash
from tracio._core.redis.kinds import KeyKind
from tracio._core.redis.rounds import Round, owner_of
from tracio.base.clock import now_ms
from tracio.stores.redis.connections import RedisNode

NAMES = 256  # a node's marker is the first of these that it owns

_SWAP = load_script(__package__, "swap.lua")

Reads = dict[object, tuple[int, bytes]]  # by connection: the place of its marker's reply, and how a whole one begins


class Marker(NamedTuple):
    key: bytes
    edition: int
    run_id: str
    lost_at: int  # when a loss was noticed; 0 while the node is whole
    until_ms: int  # it has all that was decided before this

    def __bytes__(self) -> bytes:
        return b"%d %b %d %d" % (self.edition, self.run_id.encode(), self.lost_at, self.until_ms)


class Markers:
    """One site's."""

    def __init__(self, site_id: int, store: Store, nodes: Callable[[], list[RedisNode]], edition: int) -> None:
        self._site_id, self._store, self._nodes, self._edition = site_id, store, nodes, edition
        self._places: dict[object, tuple[bytes, RedisNode]] = {}  # by connection

    def read(self, round: Round, keys: Iterable[bytes], earlier: Iterable[object] = ()) -> Reads:
        """Those of the keys' nodes, besides the ones that were read earlier."""
        store = self._store
        reads: Reads = {}
        for connection in {owner_of(store, key) for key in keys}.difference(earlier):
            place = self._places.get(connection)
            if place is None or owner_of(store, place[0]) is not connection:
                place = self._find_places().get(connection) or next(iter(self._places.values()))
            reads[connection] = round.read("GET", place[0]), b"%d %b 0 " % (self._edition, place[1].run_id.encode())
        return reads

    async def review(self) -> list[Marker]:
        """Every node's, once those that have lost something say so."""
        places, round = self._find_places().values(), Round(self._store)
        wanted = [Marker(key, self._edition, node.run_id, now_ms(), 0) for key, node in places]
        for marker in wanted:
            round.read("GET", marker.key)
        stored = [value or b"" for value in await round]
        markers = list(map(_continued, wanted, stored))
        await self._swap(zip(stored, markers, strict=True))
        return markers

    async def advance(self, markers: list[Marker], until_ms: int) -> bool:
        """After a copy of the record up to that time. Returns whether every node is now whole."""
        new = [
            each._replace(lost_at=each.lost_at * (until_ms < each.lost_at), until_ms=max(until_ms, each.until_ms))
            for each in markers
        ]
        await self._swap(zip(map(bytes, markers), new, strict=True))
        return not any(each.lost_at for each in new)

    async def _swap(self, changes: Iterable[tuple[bytes, Marker]]) -> None:
        round = Round(self._store)
        for old, new in changes:
            if old != bytes(new):
                round.run(_SWAP, new.key, old, bytes(new), is_mirrored=False)
        if not all(await round):
            raise unavailable("another host came first, or Redis lost data again")

    def _find_places(self) -> dict[object, tuple[bytes, RedisNode]]:
        nodes = {id(node.connection): node for node in self._nodes()}
        names = (key_of_hash(KeyKind.FILLED, self._site_id, number) for number in reversed(range(NAMES)))
        owned = {owner_of(self._store, name): name for name in names}
        self._places = {each: (name, nodes[id(each)]) for each, name in owned.items() if id(each) in nodes}
        if not self._places:
            raise unavailable("the profile store is unavailable")
        return self._places


def are_whole(reads: Reads, replies: list[Any]) -> bool:
    return all(replies[place] and replies[place].startswith(start) for place, start in reads.values())


def _continued(lost: Marker, stored: bytes) -> Marker:
    """The marker that a node should have, given the one that it has."""
    match stored.decode().split(" "):
        case [edition, run_id, lost_at, until_ms] if edition == str(lost.edition):
            return lost._replace(
                lost_at=int(lost_at) if run_id == lost.run_id else lost.lost_at, until_ms=int(until_ms)
            )
    return lost
