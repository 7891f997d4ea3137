"""Leases: how a ring change knows that no host still routes the old way.

A host records on every node which revision of the control document its workers use, and then reads that node's
copy. A ring change writes its copy to every node, and then reads the leases. So either the host sees the change, or
the change sees the host. A host that cannot renew stops using Redis before others may take its lease for lapsed.
"""

import time
from collections.abc import Callable

from tracio.config.control import Control
from tracio.config.nodes import Client
from tracio.config.registry import Registry
from tracio.errors import OperatorError

KEY = "tracio:leases"
LEASE_S = 10
LAPSED_AFTER_S = LEASE_S + 3
FORGOTTEN_AFTER_S = 86_400  # so long that its host is not about to renew it
CONFIRM_TIMEOUT_S = 120


def renew(client: Client, host: str, revision: int) -> None:
    """A host's first lease on a node also clears away those that killed hosts have left there."""
    if client.hset(KEY, host, f"{revision} {_node_time(client)}"):
        for other, (_, age_s) in _leases(client).items():
            if age_s > FORGOTTEN_AFTER_S:
                release(client, other)


def release(client: Client, host: str) -> None:
    client.hdel(KEY, host)


def await_hosts(
    registry: Registry, control: Control, progress: Callable[[int, int], None], *, is_strict: bool = True
) -> None:
    """Returns once every host that holds a lease uses `control`. If strict, a node that fails raises its error."""
    deadline = time.monotonic() + CONFIRM_TIMEOUT_S
    failures = registry.spread(control, control.nodes)
    while True:
        held, unread = registry.nodes.on_each(control.nodes, control.layout.is_cluster, _holders)
        for error in (failures | unread).values() if is_strict else ():
            raise error
        hosts = {host for each in held.values() for host in each}
        behind = [host for host in hosts if max(each.get(host, 0) for each in held.values()) < control.revision]
        progress(len(hosts) - len(behind), len(hosts))
        if not behind:
            return
        if time.monotonic() > deadline:
            raise OperatorError(f"{', '.join(sorted(behind))} did not confirm the change; see its log, then try again")
        time.sleep(0.1)


def _holders(client: Client) -> dict[str, int]:
    """The revision of each host whose lease is live."""
    return {host: revision for host, (revision, age_s) in _leases(client).items() if age_s <= LAPSED_AFTER_S}


def _leases(client: Client) -> dict[str, tuple[int, int]]:
    """Each host's revision, and the seconds since it renewed."""
    now, leases = _node_time(client), {}
    for host, lease in client.hgetall(KEY).items():
        revision, renewed = map(int, lease.split())
        leases[host.decode()] = revision, now - renewed
    return leases


def _node_time(client: Client) -> int:
    """The clock of the node that holds the leases, so that hosts' clocks need not agree."""
    return int(client.eval("return redis.call('TIME')[1]", 1, KEY))
