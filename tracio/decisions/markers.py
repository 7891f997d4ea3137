"""How a decision knows that a Redis node has lost nothing of its site.

Each node holds a marker for each site, which names the run of the Redis process that it was written to. A node that was
emptied has no marker. One that was restarted, or has taken over from another, has the marker of another run, and may
lack any write since that marker's time. restore.py then copies those from the record.

A marker also names the counters that have been filled from the record.
"""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from tracio._core.base.errors import unavailable
from tracio._core.redis.commands import Store, load_script
from tracio._core.redis.keys import key_of_hash
from tracio._core.redis.kinds import KeyKind
from tracio._core.redis.rounds import Round, owner_of
from tracio.base.clock import now_ms
from tracio.stores.redis.connections import RedisNode

NAMES = 256  # a node's marker is the first of these that it owns
MAX_STATES = 1_024  # that are remembered; it then starts afresh

_SWAP = load_script(__package__, "swap.lua")


class State(Enum):
    WHOLE = auto()
    UNFILLED = auto()  # a counter lacks earlier decisions
    LOST = auto()


class Marker(NamedTuple):
    key: bytes
    edition: int
    run_id: str
    noticed_at: int  # its latest loss
    is_lost: bool = True  # until that has been made good
    until_ms: int = 0  # it has all that was decided before this
    counters: frozenset[str] = frozenset()

    def __bytes__(self) -> bytes:
        head = f"{self.edition} {self.run_id} {self.noticed_at} {self.is_lost:d} {self.until_ms}"
        return " ".join([head, *sorted(self.counters)]).encode()

    def after(self, stored: bytes | None) -> "Marker":
        """The marker that a node should have, given the one that it has. This one is for a node that has lost all."""
        match (stored or b"").decode().split(" "):
            case [edition, run_id, noticed_at, is_lost, until_ms, *counters] if edition == str(self.edition):
                kept = self._replace(until_ms=int(until_ms), counters=self.counters.intersection(counters))
                is_same_run = run_id == self.run_id
                return kept._replace(noticed_at=int(noticed_at), is_lost=is_lost == "1") if is_same_run else kept
        return self._replace(counters=frozenset())


class _States(dict[tuple[bytes | None, str], State]):
    """By what a node's marker holds, and the run of its Redis process."""

    def __init__(self, edition: int, counters: frozenset[str]) -> None:
        self._edition, self._counters = edition, counters

    def __missing__(self, read: tuple[bytes | None, str]) -> State:
        if len(self) >= MAX_STATES:
            self.clear()
        marker = Marker(b"", self._edition, read[1], 0, counters=self._counters).after(read[0])
        is_filled = marker.counters == self._counters
        self[read] = State.LOST if marker.is_lost else State.WHOLE if is_filled else State.UNFILLED
        return self[read]


class Markers:
    """One site's."""

    def __init__(
        self, site_id: int, store: Store, nodes: Callable[[], list[RedisNode]], edition: int, counters: frozenset[str]
    ) -> None:
        self.states = _States(edition, counters)
        self._site_id, self._store, self._nodes = site_id, store, nodes
        self._edition, self._counters = edition, counters
        self._places: dict[object, tuple[bytes, RedisNode]] = {}  # by connection

    def place_of(self, connection: object) -> tuple[bytes, RedisNode]:
        """Its marker's key, and its node."""
        place = self._places.get(connection)
        if place is None or owner_of(self._store, place[0]) is not connection:
            return self._find_places().get(connection) or next(iter(self._places.values()))
        return place

    async def review(self) -> list[Marker]:
        """Every node's, once those that have lost something say so."""
        places, round = self._find_places().values(), Round(self._store)
        lost = [Marker(key, self._edition, node.run_id, now_ms(), counters=self._counters) for key, node in places]
        for marker in lost:
            round.read("GET", marker.key)
        stored = [value or b"" for value in await round]
        markers = list(map(Marker.after, lost, stored))
        await self._swap(zip(stored, markers, strict=True))
        return markers

    async def advance(self, markers: list[Marker], until_ms: int, filled: Iterable[str] = ()) -> list[Marker]:
        """After a copy of the record up to that time, or of all that those counters need of it."""
        new = [
            each._replace(
                is_lost=each.is_lost and until_ms < each.noticed_at,
                until_ms=max(until_ms, each.until_ms),
                counters=each.counters | self._counters.intersection(filled),
            )
            for each in markers
        ]
        await self._swap(zip(map(bytes, markers), new, strict=True))
        return new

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
