from collections.abc import Callable

from ..base.address import TrustedProxies
from .pipeline import Pipeline

class Dispatcher:
    def __init__(
        self,
        pipeline: Pipeline,
        proxies: TrustedProxies,
        pages: Callable[[bytes, str, bytes, bytes], bytes],
        refresh: Callable[[], None],
        on_untrusted_proxy: Callable[[], None],
    ) -> None: ...
