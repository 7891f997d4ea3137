"""Clients that misbehave, each in the background for the length of a `with` block."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from tests.harness import devices
from tests.harness.server import Site, Tracio
from tests.harness.wire import Wire, request
from tracio import ApiError

MAX_SECONDS = 60


@contextlib.contextmanager
def repeating(action: Callable[[], object], threads: int = 1) -> Iterator[None]:
    is_over, deadline = threading.Event(), time.monotonic() + MAX_SECONDS

    def repeat() -> None:
        while not is_over.is_set() and time.monotonic() < deadline:
            action()

    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield
        finally:
            is_over.set()
    for each in running:
        each.result()


@contextlib.contextmanager
def holding(server: Tracio, data: bytes, connections: int) -> Iterator[None]:
    """Each connection sends `data`, and then neither reads nor goes on."""
    with contextlib.ExitStack() as stack:
        for _ in range(connections):
            stack.enter_context(Wire(server.port)).send(data)
        yield


@contextlib.contextmanager
def restless_tabs(server: Tracio, site: Site, tabs: int) -> Iterator[None]:
    """One token in many tabs, each visit with other fonts and another address. Raises if any counts as a replay."""
    client, replays = server.client(site), server.metrics()["tracio_replayed_total"]
    client.identify(devices.laptop())
    numbers = iter(range(10**9))
    with contextlib.ExitStack() as stack:
        wires = [stack.enter_context(Wire(server.port)) for _ in range(tabs)]

        def visit_at_once() -> None:
            visits = [next(numbers) for _ in wires]
            bodies = [client.seal({**devices.laptop(), "fonts": [f"Font {number}"]}) for number in visits]
            for wire, number, body in zip(wires, visits, reversed(bodies), strict=True):
                wire.send(request(site, body, devices.behind(number)))
            for tab, wire in enumerate(wires):
                if wire.read().headers["Connection"] == "close":  # a busy worker passes some on to another
                    wires[tab] = stack.enter_context(Wire(server.port))

        with repeating(visit_at_once):
            yield
    if server.metrics()["tracio_replayed_total"] != replays:
        raise RuntimeError("some honest visits were taken for replays")


def look_up_flood(server: Tracio, site: Site, threads: int) -> contextlib.AbstractContextManager[None]:
    event_id = server.client(site).identify(devices.laptop()).event_id

    def look_up() -> None:
        with contextlib.suppress(ApiError):
            server.event(site, event_id)

    return repeating(look_up, threads)
