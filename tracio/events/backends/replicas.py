"""What a replicated ClickHouse needs besides one server's statements.

An insert counts once every running replica has it. So any of them can answer for it, and one can be lost for good.
A replica that was away is not used until it has caught up.

An old server never mutates the last part that it inserted with a quorum, so no erasure would end. There, inserts have
no quorum, and a query first waits for its replica to fetch what the others have.
"""

import re
import time
from collections.abc import Callable
from typing import Any

from tracio._core.events.rows import RowFormat
from tracio.schema.migrations import MIGRATIONS
from tracio.schema.operations import Create
from tracio.schema.spooled import table_of
from tracio.schema.tables import Holds, tables_of
from tracio.schema.topology import ONE_SERVER, Topology
from tracio.sql import Sql, template

MAX_DELAY_S = 2  # of a replica that is used
QUORUM_TIMEOUT_MS = 5_000
FETCH_WAIT_S = 1.0
DDL_TIMEOUT_S = 15  # for the other servers to run an ON CLUSTER statement

ChSettings = dict[str, str | int]
Select = Callable[[str], list[dict[str, Any]]]

_VIEW = re.compile(r".*? TO (\w+) AS\s+(SELECT.*FROM )(\w+)(.*)", re.DOTALL)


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


def await_fetches(select: Select, topology: Topology) -> None:
    fetching = template(__package__, "fetching_tables").render(topology=topology, max_delay_s=MAX_DELAY_S)
    deadline = time.monotonic() + FETCH_WAIT_S
    while select(fetching) and time.monotonic() < deadline:
        time.sleep(0.01)


def refills(row_format: RowFormat, rows: bytes) -> list[str]:
    """Statements that run the look-up tables' views over some rows again. An old server skips them for a retry."""
    times = memoryview(row_format.to_columns(rows)[1][[name for name, _ in row_format.columns].index("timestamp")])
    span = {"first": min(times.cast("Q")), "last": max(times.cast("Q"))}
    creates = (each for migration in MIGRATIONS.values() for each in migration if isinstance(each, Create))
    views = (found.groups() for each in creates if (found := _VIEW.fullmatch(each.sql(False, ONE_SERVER))))
    return [
        template(__package__, "refill").render(parts=list(map(Sql, view)), **span)
        for view in views
        if view[0] in tables_of(Holds.EVENTS) and view[2] == table_of(row_format)
    ]
