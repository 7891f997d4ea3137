from collections.abc import Callable, Sequence

from tracio._core.commands import Store
from tracio._core.redis_link import RedisLink

class RingStore(Store):
    def route(self, links: dict[str, RedisLink], mirror: dict[str, RedisLink] | None = None) -> None: ...

class ClusterStore(Store):
    def __init__(self, seed: RedisLink, connect: Callable[[str, Callable[[RedisLink], None]], None]) -> None: ...
    def assign(self, ranges: Sequence[tuple[int, int, RedisLink]]) -> None: ...
