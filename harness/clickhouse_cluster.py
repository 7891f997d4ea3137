"""ClickHouse servers in shards of replicas, with a ZooKeeper.

Only Debian's old server can replicate: the modern one's library has no port for other replicas, and no queue of
ON CLUSTER statements. It can be a shard, and it can make a replicated table, which stays read-only.
"""

import socket
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from harness.processes import Service, free_port, program
from harness.stores import ClickHouse, OldClickHouse, clickhouse_config

_JAR = "/usr/share/java/zookeeper.jar"


class ZooKeeper(Service):
    def __init__(self, directory: Path) -> None:
        super().__init__(directory / "log")
        self.directory = directory
        self.port = free_port()

    def command(self) -> Sequence[object]:
        options = {"dataDir": self.directory, "clientPort": self.port, "clientPortAddress": "127.0.0.1"}
        options |= {"tickTime": 500, "forceSync": "no", "admin.enableServer": "false"}
        (config := self.directory / "zoo.cfg").write_text("".join(f"{name}={each}\n" for name, each in options.items()))
        light = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        return [program("java"), *light, "-cp", _JAR, "org.apache.zookeeper.server.ZooKeeperServerMain", config]

    def is_ready(self) -> bool:
        """It listens a moment before it serves, and a ClickHouse that it turns away waits five seconds."""
        with socket.create_connection(("127.0.0.1", self.port), 5) as connection:
            connection.sendall(b"srvr")
            return b"Mode: standalone" in connection.makefile("rb").read()


class Cluster:
    """Its name is `main`."""

    def __init__(self, directory: Path, shards: int, replicas: int, *, is_modern: bool = False) -> None:
        build = ClickHouse if is_modern else OldClickHouse
        self.keeper = ZooKeeper(directory / "zookeeper")
        self.shards = [[build(directory / f"{s}-{r}") for r in range(replicas)] for s in range(shards)]
        self.servers = [server for shard in self.shards for server in shard]
        self._stack = ExitStack()
        login = f"<host>127.0.0.1</host><user>admin</user><password>{build.PASSWORD}</password>"
        members = ["".join(f"<replica>{login}<port>{each.port}</port></replica>" for each in s) for s in self.shards]
        layout = "".join(f"<shard><internal_replication>true</internal_replication>{each}</shard>" for each in members)
        for shard, servers in enumerate(self.shards):
            for replica, server in enumerate(servers):
                ports = {"keeper_port": self.keeper.port, "interserver_port": free_port()}
                server.configure(clickhouse_config("cluster.xml", shard=shard, replica=replica, shards=layout, **ports))

    def url(self, database: str) -> str:
        others = ",".join(f"127.0.0.1:{server.port}" for server in self.servers[1:])
        return f"{self.servers[0].url(database)}?alt_hosts={others}"

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for service in (self.keeper, *self.servers):
                stack.enter_context(service)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
