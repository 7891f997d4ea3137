"""How a database's tables lie on servers: on one, copied to replicas, or also split over shards.

The tables that exist say which it is. For a new database the server's own configuration does.
"""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from tracio.base.sql import Sql, literal, quoted, template
from tracio.stores.clickhouse.schema.catalog import ACCESS_DENIED, Catalog, DatabaseError, SqlRunner, Unsupported
from tracio.stores.clickhouse.schema.tables import Holds, tables_of

NO_CLUSTER = "off"  # as the setting clickhouse_cluster
_LOCAL = "_local"


@dataclass(frozen=True)
class Topology:
    database: str = ""
    cluster: str = ""
    is_replicated: bool = False
    is_sharded: bool = False
    is_managed: bool = False  # the database's own engine takes each definition to every server
    is_cloud: bool = False  # all replicas read the same files

    @property
    def on_cluster(self) -> Sql:
        return Sql(f" ON CLUSTER {quoted(self.cluster)}" if self.cluster and not self.is_managed else "")

    @property
    def on_shards(self) -> Sql:
        """For an ALTER, which a replicated table passes on to its own replicas."""
        return self.on_cluster if self.is_sharded else Sql("")

    def is_split(self, table: str) -> bool:
        """Its name is then that of a Distributed table, over a local one on each shard."""
        return self.is_sharded and table in tables_of(Holds.EVENTS, Holds.COUNTS, Holds.AUDIT_ENTRIES)

    def local(self, table: str) -> str:
        return table + _LOCAL if self.is_split(table) else table

    def named(self, name: str) -> Sql:
        """The other servers run an ON CLUSTER statement outside our database."""
        return Sql(f"{quoted(self.database)}.{name}" if self.on_cluster else name)

    def stored(self, table: str) -> Sql:
        """The table that holds the rows themselves."""
        return self.named(self.local(table))

    def engine(self, family: str, table: str) -> Sql:
        if not self.is_replicated:
            return Sql(family)
        if self.is_managed:
            return Sql(f"Replicated{family}")
        path = "/".join(
            ["/clickhouse/tracio", *(quote(part, safe="") for part in (self.cluster, self.database, table))]
        )
        if self.is_split(table):
            return Sql(f"Replicated{family}({literal(path + '/{shard}')}, '{{replica}}')")
        # Every server has this table whole, and two shards may give their replicas the same names.
        return Sql(f"Replicated{family}({literal(path)}, '{'{shard}-' if self.is_sharded else ''}{{replica}}')")


ONE_SERVER = Topology()


def find_topology(connection: SqlRunner, catalog: Catalog, database: str, wanted_cluster: str) -> Topology:
    def select(name: str, **values: str) -> list[dict[str, Any]]:
        return connection.run(template(__package__, f"cluster/{name}").render(database=database, **values))

    first, events = (catalog.engines.get(table, "") for table in ("schema_format", "events"))
    is_replicated, is_split = bool(re.match("Replicated|Shared", first)), events.startswith("Distributed")
    engine = next((row["engine"] for row in select("database")), "")
    if engine == "Shared" or first.startswith("Shared"):
        return Topology(database, is_replicated=True, is_managed=True, is_cloud=True)
    if first and not is_replicated and not is_split:
        if wanted_cluster not in ("", NO_CLUSTER):
            raise DatabaseError(
                f"clickhouse_cluster is set, but the database {database} has tables of one server; "
                "name a new database, and copy the events as docs/clickhouse.md says"
            )
        return ONE_SERVER
    if wanted_cluster == NO_CLUSTER and not first:
        return ONE_SERVER
    try:
        macros = {row["macro"]: row["substitution"] for row in select("macros")}
        shards = {row["cluster"]: row["shards"] for row in select("clusters")}
    except DatabaseError as error:
        if error.code == ACCESS_DENIED and not (first or wanted_cluster or engine == "Replicated"):
            return ONE_SERVER
        raise
    if engine == "Replicated":
        is_sharded = is_split if events else shards.get(database, 1) > 1
        return Topology(database, database, is_replicated=True, is_sharded=is_sharded, is_managed=True)
    if not (first or wanted_cluster or (shards and "replica" in macros)):
        return ONE_SERVER
    cluster = _choose(list(shards), wanted_cluster or macros.get("cluster", ""))
    topology = Topology(database, cluster, is_replicated or not first, is_split if events else shards[cluster] > 1)
    if topology.is_replicated and topology.is_sharded and select("copied_twice", cluster=cluster):
        raise Unsupported(
            f"the ClickHouse cluster {cluster} would send each insert to every replica of a shard",
            "set internal_replication to true for each of its shards, in remote_servers",
        )
    return topology


def _choose(clusters: list[str], wanted: str) -> str:
    if wanted in clusters or (not wanted and len(clusters) == 1):
        return wanted or clusters[0]
    known = ", ".join(sorted(clusters)) or "none with several servers"
    raise DatabaseError(f"set clickhouse_cluster to one of the clusters that this server is in ({known})")
