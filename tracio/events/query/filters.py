"""What a search asks for."""

import ipaddress
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tracio._core.signals.url import mask_url
from tracio.base.clock import DAY_MS

END_OF_TIME_MS = 2**16 * DAY_MS - 1  # the last day that `event_addresses` can number
_MAPPED = bytes(10) + b"\xff\xff"


@dataclass(frozen=True, kw_only=True)
class RiskFilters:
    true_flags: int = 0
    false_flags: int = 0  # measured, and found false
    any_flag: int = 0
    no_flag: int = 0  # false, or not measured
    score_above: float | None = None
    finding: int | None = None  # its position
    has_bot_info: bool | None = None
    one_of: Mapping[str, Sequence[str | int]] = field(default_factory=dict)  # by column


@dataclass(frozen=True, kw_only=True)
class Filters:
    start: int = 0
    end: int = END_OF_TIME_MS
    visitor_id: str | None = None
    candidate_id: str | None = None
    linked_id: str | None = None
    with_attempts: bool = False  # also the events on which a decision named that account, and did not confirm it
    is_part: bool = False  # of its name, in any letter case
    addresses: tuple[bytes, bytes] | None = None  # the first and the last
    url: str | None = None
    origin: str | None = None
    suspect: bool | None = None
    decision: str | None = None
    risk: RiskFilters | None = None

    @property
    def urls(self) -> tuple[str, ...]:
        """As events may hold `url`: whole, or masked."""
        return (self.url, mask_url(self.url)) if self.url else ()

    @property
    def is_narrow(self) -> bool:
        """Whether an index leads straight to the events."""
        is_one_address = self.addresses is not None and self.addresses[0] == self.addresses[1]
        is_address_alone = is_one_address and not (self.candidate_id or self.url or self.origin or self.risk)
        return bool(self.visitor_id or self.linked_id) or (
            is_address_alone and self.suspect is None and not self.decision
        )


def address_range(text: str, is_truncated: bool = False) -> tuple[bytes, bytes]:
    """The ends of an address or a CIDR range, as `event_addresses` holds them. Raises ValueError.

    Where addresses are stored truncated, it is widened to their /24 or /48.
    """
    network = ipaddress.ip_network(text, strict=False)
    if is_truncated:
        network = network.supernet(new_prefix=min(network.prefixlen, 24 if network.version == 4 else 48))
    prefix = _MAPPED if network.version == 4 else b""
    return prefix + network.network_address.packed, prefix + network.broadcast_address.packed


def packed_address(text: str) -> bytes:
    """An event's address, as `event_addresses` holds it."""
    return socket.inet_pton(socket.AF_INET6, text) if ":" in text else _MAPPED + socket.inet_pton(socket.AF_INET, text)
