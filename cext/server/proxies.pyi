from collections.abc import Iterable

class TrustedProxies:
    def __init__(
        self, cidrs: Iterable[str], header: str = "X-Forwarded-For", hops: int = 0, tls_header: str = ""
    ) -> None: ...
