from ..base.meters import Meters
from ..base.outbox import Outbox
from ..crypto.token import Keyring
from ..events.batcher import Batcher
from ..identity.site import Site
from ..identity.tallies import Tallies
from ..risk.addresses import AddressData
from ..risk.bots import KnownBots
from .guards import RateLimiter, RecentRequests

class Pipeline:
    sites: dict[bytes, Site]
    keyring: Keyring
    addresses: AddressData
    bots: KnownBots
    lease_until_ns: int
    def __init__(
        self, outbox: Outbox, meters: Meters, batcher: Batcher, limiter: RateLimiter, recent: RecentRequests
    ) -> None: ...
    def audit(self, tallies: Tallies, every: int) -> None: ...
    @property
    def in_flight(self) -> int: ...
