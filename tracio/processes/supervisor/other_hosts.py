"""How far the other hosts have written to ClickHouse, which tells a restore of Redis when the record is whole.

Their leases say so, but are lost with the node. So each host remembers them, and gives them back to a node that lacks
them.
"""

import secrets
import socket
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from tracio.base.files import write_atomically
from tracio.base.shared_memory import HostCells
from tracio.control.nodes import Client
from tracio.stores.redis import leases
from tracio.stores.redis.leases import LAPSED_AFTER_S, Lease

FILE = "hosts.json"
AWAITED_S = 3_600  # after a host has left with unsent rows
SAVE_S = 60.0
_NEVER_MS = 2**62


class _Saved(msgspec.Struct):
    own: str  # this host's name, which lasts as long as its data directory
    others: dict[str, Lease] = {}


class OtherHosts:
    def __init__(self, directory: Path, cells: HostCells) -> None:
        self._path, self._cells = directory / FILE, cells
        try:
            self._saved = msgspec.json.decode(self._path.read_bytes(), type=_Saved)
        except (OSError, ValueError, msgspec.DecodeError):
            self._saved = _Saved(f"{socket.gethostname()}-{secrets.token_hex(4)}")
        self.own_name = self._saved.own
        self._save_at = 0.0

    def exchange(self, client: Client, *, is_lost: bool) -> dict[str, Lease]:
        """The node's leases. `is_lost` says that it no longer has the one that this host wrote last."""
        for name, lease in self._saved.others.items() if is_lost else ():
            client.hsetnx(leases.KEY, name, bytes(lease))
        return leases.leases_on(client, max_age_s=AWAITED_S)

    def follow(self, by_node: Iterable[dict[str, Lease]]) -> None:
        """Of the nodes that answered. With none, it forgets the other hosts."""
        found = sorted((lease.renewed_at, name, lease) for each in by_node for name, lease in each.items())
        others = {name: lease for _, name, lease in found if name != self.own_name}
        oldest_s = max((at for at, name, _ in found if name == self.own_name), default=time.time()) - LAPSED_AFTER_S
        running = [lease for lease in others.values() if lease.renewed_at >= oldest_s]
        departed = [lease for lease in others.values() if lease.renewed_at < oldest_s]
        self._cells.others_written_ms = min((lease.written_ms for lease in running), default=_NEVER_MS)
        self._cells.departed_written_ms = min((lease.written_ms for lease in departed), default=_NEVER_MS)
        self._cells.departed_at_ms = max(
            ((lease.renewed_at + LAPSED_AFTER_S + 2) * 1000 for lease in departed), default=0
        )
        is_changed, self._saved.others = others.keys() != self._saved.others.keys(), others
        if is_changed or time.monotonic() > self._save_at:
            self._save_at = time.monotonic() + (SAVE_S if others else float("inf"))
            with suppress(OSError):  # on a full disk, memory has to do
                write_atomically(self._path, msgspec.json.encode(self._saved), durable=False)
