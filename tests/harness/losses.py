"""Ways to lose what a server has acknowledged. Each makes sign-ups, causes its fault, and checks them under it."""

import os
import signal
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from tests.harness.disks import Filler, small_disk
from tests.harness.processes import eventually, freeze
from tests.harness.promises import Promises
from tests.harness.proxies import Relay
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse, Redis


class Scene:
    """`size` is the number of sign-ups in each step."""

    def __init__(self, stack: ExitStack, directory: Path, clickhouse: ClickHouse, size: int) -> None:
        self.stack, self.directory, self.clickhouse, self.size = stack, directory, clickhouse, size
        self.database = clickhouse.new_database()

    def redis(self, name: str, *options: object) -> Redis:
        return self.stack.enter_context(Redis(self.directory / name, *options))

    def host(self, name: str, redis_port: int, *flags: object, clickhouse_port: int | None = None) -> Tracio:
        stores = "--redis", f"a=redis://127.0.0.1:{redis_port}"
        events = "--clickhouse", self.clickhouse.url(self.database, clickhouse_port)
        return self.stack.enter_context(Tracio(self.directory / name, *stores, *events, *flags, workers=1))

    def sign_up(self, promises: Promises, host: Tracio | None = None) -> None:
        """Until that many have been allowed, and were not degraded."""
        for _ in range(self.size):
            eventually(lambda: [each for each in promises.sign_up(1, host) if not each.get("degraded")], 60)


def settle(promises: Promises) -> Promises:
    """Checks again and again, until no answer is degraded or refused."""
    eventually(lambda: (found := promises.check()) and not found["degraded"] + found["refused"], 90)
    return promises


def redis_is_emptied(scene: Scene) -> Promises:
    node = scene.redis("redis")
    scene.sign_up(promises := Promises(scene.host("one", node.port)))
    node.client.flushall()
    return settle(promises)


def redis_restarts_from_an_old_snapshot(scene: Scene) -> Promises:
    node = scene.redis("redis")
    scene.sign_up(promises := Promises(scene.host("one", node.port)))
    node.client.save()
    scene.sign_up(promises)
    node.kill()
    node.start()
    return settle(promises)


def a_replica_that_lagged_takes_over(scene: Scene) -> Promises:
    old, new = (scene.redis(name, "--repl-diskless-sync-delay", 0) for name in ("old", "new"))
    new.client.replicaof("127.0.0.1", old.port)
    name = scene.stack.enter_context(Relay(old.port))
    scene.sign_up(promises := Promises(scene.host("one", name.port)))
    eventually(lambda: old.client.wait(1, 100) and new.stored("ta:*"))
    new.client.replicaof("NO", "ONE")
    scene.sign_up(promises)
    name.target_port = new.port
    old.kill()
    return settle(promises)


def a_host_with_unsent_decisions_returns_after_redis_was_emptied(scene: Scene) -> Promises:
    node, relay = scene.redis("redis"), scene.stack.enter_context(Relay(scene.clickhouse.port))
    promises = Promises(one := scene.host("one", node.port))
    two = scene.host("two", node.port, "--secret-file", one.data_dir / "secret", clickhouse_port=relay.port)
    scene.sign_up(promises, two)
    two.stop()
    relay.target_port = scene.redis("not-clickhouse").port
    two.start()
    scene.sign_up(promises, two)
    two.stop()
    node.client.flushall()
    eventually(lambda: promises.check()["degraded"], 60)
    relay.target_port = scene.clickhouse.port
    two.start()
    return settle(promises)


def every_process_is_killed_and_redis_emptied(scene: Scene) -> Promises:
    node = scene.redis("redis")
    promises = Promises(server := scene.host("one", node.port))
    scene.sign_up(promises)
    freeze(server.children()["admin"])
    scene.sign_up(promises)
    server.freeze()
    for pid in server.children().values():
        os.kill(pid, signal.SIGKILL)
    server.kill()
    node.client.flushall()
    server.start()
    return settle(promises)


def the_disk_is_full_and_then_redis_emptied(scene: Scene) -> Promises:
    node, disk = scene.redis("redis"), scene.stack.enter_context(small_disk(scene.directory / "disk", 128))
    scene.sign_up(promises := Promises(scene.host("disk/one", node.port)))
    with Filler(disk):
        promises.sign_up(scene.size)
        promises.check()
    node.client.flushall()
    return settle(promises)


LOSSES: list[Callable[[Scene], Promises]] = [
    redis_is_emptied,
    redis_restarts_from_an_old_snapshot,
    a_replica_that_lagged_takes_over,
    a_host_with_unsent_decisions_returns_after_redis_was_emptied,
    every_process_is_killed_and_redis_emptied,
    the_disk_is_full_and_then_redis_emptied,
]
