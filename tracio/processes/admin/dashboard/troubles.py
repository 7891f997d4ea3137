"""What is broken on this host, what that costs and what to do. Every page begins with it, so it asks no store."""

import time
from typing import NamedTuple

from tracio.addresses.proxy_watch import shared_address
from tracio.processes.admin.state import Admin

NEARLY_FULL = 0.9  # of the spool

_DOCTOR = "Run tracio doctor, which names the cause."


class Trouble(NamedTuple):
    what: str
    cost: str
    remedy: str


def redis_trouble(what: str) -> Trouble:
    cost = "Decisions and new visitors can fail with 503, and your backend then follows its setting for an outage."
    return Trouble(what, cost, _DOCTOR)


def clickhouse_trouble(state: str) -> Trouble:
    cost = "Visits and decisions go on, and their records wait on disk, so these pages lack the latest."
    return Trouble(f"ClickHouse is {state}.", cost, _DOCTOR)


def troubles_of(admin: Admin) -> dict[str, Trouble]:
    """By what is at fault."""
    shared, host, troubles = admin.shared, admin.shared.host, {}
    if shared.total("redis_nodes_down") or time.monotonic_ns() > host.lease_until_ns:
        troubles["redis"] = redis_trouble("Redis is out of reach.")
    if admin.writer.is_failing:
        troubles["clickhouse"] = clickhouse_trouble("taking no events")
    if host.disk_free_bytes < host.disk_floor_bytes or host.profiles_unsaved:
        cost = "Visits' events are dropped, and a restart could lose visitors."
        troubles["disk"] = Trouble("The disk is nearly full.", cost, "Free some space in the data directory.")
    if shared.spool_bytes > NEARLY_FULL * (admin.registry.settings.spool_limit_mb << 20):
        what, cost = "The room for waiting events is nearly used up.", "Beyond it, visits' events are dropped."
        troubles["spool"] = Trouble(what, cost, "Mend ClickHouse, or raise spool_limit_mb.")
    if found := shared_address(shared):
        what = f"{found.share:.1%} of this host's latest visits have one address."
        cost = "If that is a proxy's or a CDN's, all visitors look like neighbours."
        troubles["proxy"] = Trouble(
            what, cost, "Run tracio doctor, which names the address and the settings to change."
        )
    return troubles
