from collections.abc import Callable

from tracio._core.address import TrustedProxies
from tracio._core.pipeline import Pipeline

class Routes:
    def __init__(
        self,
        pipeline: Pipeline,
        proxies: TrustedProxies,
        pages: Callable[[bytes, str, bytes, bytes], bytes],
        refresh: Callable[[], None],
        on_untrusted_proxy: Callable[[], None],
    ) -> None: ...
