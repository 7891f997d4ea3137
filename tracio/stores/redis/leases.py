"""Leases: each host's word, on every node, of how far it has come with the control document and the journal.

A host records which revision of the control document its workers use, and then reads that node's copy. A ring change
writes its copy to every node, and then reads the leases. So either the host sees the change, or the change sees the
host. A host that cannot renew stops using Redis before others may take its lease for lapsed.
"""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tracio.base.errors import OperatorError
from tracio.control.document import Control
from tracio.control.nodes import Client
from tracio.control.registry import Registry

KEY = "tracio:hosts"
LEASE_S = 10
LAPSED_AFTER_S = LEASE_S + 3
FORGOTTEN_AFTER_S = 86_400  # so long that its host is not about to renew it
CONFIRM_TIMEOUT_S = 120


class Lease(NamedTuple):
    revision: int
    renewed_at: int  # in seconds, by the node's clock
    position: int = 0  # in the node's stream of the journal
    written_ms: int = 0  # ClickHouse has all that the host had before this

    def __bytes__(self) -> bytes:
        return b"%d %d %d %d" % self


def renew(client: Client, host: str, revision: int, position: int, written_ms: int, *, is_last: bool = False) -> bytes:
    """A host's first lease on a node also clears away those that killed hosts have left there.

    The last is of a host that leaves with rows in its spool. It has lapsed at once, and tells others what they lack.
    """
    renewed_at = _node_time(client) - is_last * (LAPSED_AFTER_S + 1)
    if client.hset(KEY, host, lease := bytes(Lease(revision, renewed_at, position, written_ms))):
        for other in leases_on(client, max_age_s=None).keys() - leases_on(client, max_age_s=FORGOTTEN_AFTER_S).keys():
            release(client, other)
    return lease


def release(client: Client, host: str) -> None:
    client.hdel(KEY, host)


def leases_on(client: Client, key: str = KEY, max_age_s: int | None = LAPSED_AFTER_S) -> dict[str, Lease]:
    """By host; by default, the live ones."""
    oldest = 0 if max_age_s is None else _node_time(client) - max_age_s
    leases = {host.decode(): Lease(*map(int, text.split())) for host, text in client.hgetall(key).items()}
    return {host: lease for host, lease in leases.items() if lease.renewed_at >= oldest}


def await_hosts(
    registry: Registry, control: Control, progress: Callable[[int, int], None], *, is_strict: bool = True
) -> None:
    """Returns once every host that holds a lease uses `control`. If strict, a node that fails raises its error."""
    deadline = time.monotonic() + CONFIRM_TIMEOUT_S
    failures = registry.spread(control, control.nodes)
    while True:
        held, unread = registry.nodes.on_each(control.nodes, control.layout.is_cluster, leases_on)
        for error in (failures | unread).values() if is_strict else ():
            raise error
        hosts = {host for each in held.values() for host in each}
        behind = hosts - {host for each in held.values() for host in each if each[host].revision >= control.revision}
        progress(len(hosts) - len(behind), len(hosts))
        if not behind:
            return
        if time.monotonic() > deadline:
            raise OperatorError(f"{', '.join(sorted(behind))} did not confirm the change; see its log, then try again")
        time.sleep(0.1)


def hosts_behind(registry: Registry, positions: Mapping[str, int]) -> set[str]:
    """Those that have not read the journal up to the given position on any of these nodes."""
    control = registry.vault.current()
    nodes = {name: url for name, url in control.nodes.items() if name in positions}
    held = registry.nodes.on_each(nodes, control.layout.is_cluster, leases_on)[0]
    reports = [(host, lease.position >= positions[name]) for name in held for host, lease in held[name].items()]
    return {host for host, _ in reports} - {host for host, has_read in reports if has_read}


def _node_time(client: Client) -> int:
    """The clock of the node that holds the leases, so that hosts' clocks need not agree."""
    return int(client.eval("return redis.call('TIME')[1]", 1, KEY))
