from tracio._core.event import Batcher
from tracio._core.guards import RateLimiter, RecentRequests
from tracio._core.histogram import Meters
from tracio._core.outbox import Outbox
from tracio._core.site import Site
from tracio._core.token import Keyring

class Pipeline:
    sites: dict[bytes, Site]
    keyring: Keyring
    lease_until_ns: int
    def __init__(
        self, outbox: Outbox, meters: Meters, batcher: Batcher, limiter: RateLimiter, recent: RecentRequests
    ) -> None: ...
    @property
    def in_flight(self) -> int: ...
