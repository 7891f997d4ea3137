"""Things that go wrong with a store, each for the length of a `with` block."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tests.harness.processes import Service, eventually, free_port
from tests.harness.stores import Redis


@contextmanager
def dead(service: Service, signal_number: int = signal.SIGTERM) -> Iterator[None]:
    service.stop(signal_number)
    yield
    service.start()


@contextmanager
def stalled(service: Service) -> Iterator[None]:
    service.freeze()
    yield
    service.thaw()


@contextmanager
def loading(node: Redis) -> Iterator[None]:
    node.client.execute_command("DEBUG", "POPULATE", 2000, "filler", 1000)
    node.client.config_set("rdbcompression", "no", "loading-process-events-interval-bytes", 1024)
    node.client.config_set("key-load-delay", 3_000_000 // node.client.dbsize())  # in µs: three seconds in all
    reload = threading.Thread(target=node.client.execute_command, args=("DEBUG", "RELOAD"))
    reload.start()
    eventually(lambda: node.client.info("persistence")["loading"])
    yield
    reload.join()
    node.client.config_set("key-load-delay", 0)


@contextmanager
def read_only(node: Redis) -> Iterator[None]:
    node.client.replicaof("127.0.0.1", free_port())
    yield
    node.client.replicaof("NO", "ONE")


@contextmanager
def out_of_memory(node: Redis) -> Iterator[None]:
    node.client.config_set("maxmemory", 1)
    yield
    node.client.config_set("maxmemory", 0)
