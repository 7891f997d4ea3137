"""ClickHouse servers in shards of replicas.

The library that stands in for a server has no port for other replicas, and no queue of ON CLUSTER statements. It can
be a shard, and it can hold a replicated table, which stays read-only.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from tests.harness.stores import ClickHouse, clickhouse_config
from tracio.stores.clickhouse.schema.catalog import Catalog
from tracio.stores.clickhouse.schema.migrate import plan
from tracio.stores.clickhouse.schema.topology import Topology
from tracio.stores.clickhouse.server import ServerDatabase

ON_CLUSTER = " ON CLUSTER `main`"


class Cluster:
    """Its name is `main`."""

    def __init__(self, directory: Path, shards: int, replicas: int = 1, *, internal_replication: bool = True) -> None:
        self.shards = [[ClickHouse(directory / f"{s}-{r}") for r in range(replicas)] for s in range(shards)]
        self.servers = [server for shard in self.shards for server in shard]
        self._stack = ExitStack()
        self._internal_replication = internal_replication
        self.configure()

    def configure(self, ports: Mapping[int, int] = {}) -> None:
        """Before the start. `ports` says at which other port, such as a relay's, a server is to be reached."""
        login = f"<host>127.0.0.1</host><user>admin</user><password>{ClickHouse.PASSWORD}</password>"
        option = f"<internal_replication>{self._internal_replication:d}</internal_replication>"
        layout = ""
        for shard in self.shards:
            replicas = (f"<replica>{login}<port>{ports.get(each.port, each.port)}</port></replica>" for each in shard)
            layout += f"<shard>{option}{''.join(replicas)}</shard>"
        for number, shard in enumerate(self.shards):
            for replica, server in enumerate(shard):
                server.configure(clickhouse_config("cluster.xml", shard=number, replica=replica, shards=layout))

    def definitions(self, topology: Topology) -> list[str]:
        """The statements of a first migration, as each server would run them."""
        empty = Catalog(ServerDatabase(self.servers[0].url("system")), exists=False)
        return [each.replace(ON_CLUSTER, "") for each in plan(empty, topology)]

    def make_shards(self, database: str) -> None:
        """Unreplicated tables, with Distributed ones over them."""
        for server in self.servers:
            statements = self.definitions(Topology(database, "main", is_sharded=True))
            server.query(f"CREATE DATABASE {database}", f"USE {database}", *statements)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for server in self.servers:
                stack.enter_context(server)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
