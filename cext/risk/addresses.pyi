from .networks import Networks
from .ranges import Ranges
from .zones import Zones

class AddressData:
    def __init__(
        self,
        *,
        location: Networks | None = None,
        asn: Networks | None = None,
        tor: Ranges | None = None,
        vpn: Ranges | None = None,
        relay: Ranges | None = None,
        datacenter: Ranges | None = None,
        zones: Zones | None = None,
    ) -> None: ...
