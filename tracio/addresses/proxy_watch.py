"""Notices when most visits have one address, which nearly always means that it is a proxy's."""

import contextlib
import ipaddress
import logging
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tracio.base.clock import HOUR_MS, now_ms
from tracio.base.files import write_atomically
from tracio.base.logs import ThrottledLog
from tracio.base.shared_memory import SharedMemory

log = logging.getLogger(__name__)

MIN_VISITS = 30
MIN_LINEAGES = 5  # fewer are one busy person, or a monitor
NOTE = "shared-address"  # in the data directory, for the doctor
REMEDY = (
    "if that is a proxy's or a CDN's, list it in trusted_proxy; then name the header that it sends with "
    "forwarded_header, or the number of proxies with proxy_hops"
)


class SharedAddress(NamedTuple):
    address: str
    share: float

    def __str__(self) -> str:
        return f"{self.share:.0%} of the latest visits have the address {self.address}"


def shared_address(shared: SharedMemory) -> SharedAddress | None:
    visits = [visit for meters in shared.meters for visit in meters.latest_visits(now_ms() - HOUR_MS)]
    if len(visits) < MIN_VISITS:
        return None
    ((packed, count),) = Counter(address for address, _ in visits).most_common(1)
    if 2 * count <= len(visits) or len({lineage for address, lineage in visits if address == packed}) < MIN_LINEAGES:
        return None
    address = ipaddress.IPv6Address(packed)
    return SharedAddress(str(address.ipv4_mapped or address), count / len(visits))


def noted(directory: Path) -> str:
    """The warning that a server last left in this directory; empty if there is none."""
    return (directory / NOTE).read_text(errors="replace") if (directory / NOTE).exists() else ""


class AddressWatch:
    def __init__(self, shared: SharedMemory, directory: Path) -> None:
        self._shared = shared
        self._note = directory / NOTE
        self._note.unlink(missing_ok=True)
        self._throttled_log = ThrottledLog(log, 3600)

    def look(self) -> None:
        found = shared_address(self._shared)
        if found:
            self._throttled_log.warning(f"most visits have one address; {REMEDY}", extra=found._asdict())
        with contextlib.suppress(OSError):  # on a full disk the log must do
            if not found:
                self._note.unlink(missing_ok=True)
            elif not self._note.exists():
                write_atomically(self._note, str(found).encode(), durable=False)
