"""Leases: how a ring change knows that no host still routes the old way.

A host records on every node which revision of the control document its workers use, and then reads that node's
copy. A ring change writes its copy to every node, and then reads the leases. So either the host sees the change, or
the change sees the host. A host that cannot renew stops using Redis before others may take its lease for lapsed.
"""

from tracio.config.nodes import Client

KEY = "tracio:leases"
LEASE_S = 10
LAPSED_AFTER_S = LEASE_S + 3


def renew(client: Client, host: str, revision: int) -> None:
    client.hset(KEY, host, f"{revision} {_node_time(client)}")


def release(client: Client, host: str) -> None:
    client.hdel(KEY, host)


def holders(client: Client) -> dict[str, int]:
    """The revision of each host whose lease is live."""
    now, live = _node_time(client), {}
    for host, lease in client.hgetall(KEY).items():
        revision, renewed = map(int, lease.split())
        if now - renewed <= LAPSED_AFTER_S:
            live[host.decode()] = revision
    return live


def _node_time(client: Client) -> int:
    """The clock of the node that holds the leases, so that hosts' clocks need not agree."""
    return int(client.eval("return redis.call('TIME')[1]", 1, KEY))
