from collections.abc import Iterable

class TrustedProxies:
    def __init__(self, cidrs: Iterable[str]) -> None: ...
