from collections.abc import Callable, Iterable, Mapping

from .ranges import Ranges

class Crawler:
    def __init__(self, name: str, provider: str, ranges: Ranges) -> None: ...

class KnownBots:
    def __init__(
        self,
        crawlers: Iterable[Crawler] = (),
        find_signer: Callable[[bytes, Mapping[str, bytes | None], int], tuple[str, bool] | None] | None = None,
    ) -> None: ...
