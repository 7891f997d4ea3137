from collections.abc import Callable

from .pipeline import Pipeline
from .proxies import TrustedProxies

class Dispatcher:
    def __init__(
        self,
        pipeline: Pipeline,
        proxies: TrustedProxies,
        pages: Callable[[bytes, str, bytes, bytes], bytes],
        refresh: Callable[[], None],
        on_untrusted_proxy: Callable[[], None],
    ) -> None: ...
