"""What a replicated ClickHouse needs besides one server's statements.

An insert counts once every running replica has it. So any of them can answer for it, and one can be lost for good.
A replica that was away is not used until it has caught up.
"""

from collections.abc import Callable
from typing import Any

from tracio.base.sql import template
from tracio.stores.clickhouse.schema.topology import Topology

MAX_DELAY_S = 2  # of a replica that is used
QUORUM_TIMEOUT_MS = 5_000
DDL_TIMEOUT_S = 15  # for the other servers to run an ON CLUSTER statement

ChSettings = dict[str, str | int]
Select = Callable[[str], list[dict[str, Any]]]


def query_settings(topology: Topology) -> ChSettings:
    settings: ChSettings = {}
    if topology.is_cloud:
        settings["select_sequential_consistency"] = 1
    if topology.cluster:
        settings["distributed_ddl_task_timeout"] = DDL_TIMEOUT_S
    if topology.is_sharded:
        settings["distributed_product_mode"] = "global"  # a new shard parts a visitor's later rows from the earlier
        settings["max_replica_delay_for_distributed_queries"] = MAX_DELAY_S
        settings["insert_distributed_sync"] = 1
    return settings


def quorum_settings(select: Select, topology: Topology) -> ChSettings:
    """One number serves all shards, so the shard with the fewest running replicas sets it."""
    (row,) = select(template(__package__, "active_replicas").render(topology=topology))
    return {"insert_quorum": row["active"], "insert_quorum_timeout": QUORUM_TIMEOUT_MS} if row["active"] > 1 else {}


def has_copies(topology: Topology) -> bool:
    return topology.is_replicated and not topology.is_cloud


def is_behind(select: Select, topology: Topology) -> bool:
    return bool(select(template(__package__, "late_tables").render(topology=topology, max_delay_s=MAX_DELAY_S)))
