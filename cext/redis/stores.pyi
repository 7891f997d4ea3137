from collections.abc import Callable, Sequence

from .commands import Store
from .connection import RedisConnection

class RingStore(Store):
    def assign(
        self, connections: dict[str, RedisConnection], mirror: dict[str, RedisConnection] | None = None
    ) -> None: ...

class ClusterStore(Store):
    def __init__(
        self, seed: RedisConnection, connect: Callable[[str, Callable[[RedisConnection], None]], None]
    ) -> None: ...
    def assign(self, ranges: Sequence[tuple[int, int, RedisConnection]]) -> None: ...
