"""A server with a site of a given size, all simulated."""

import itertools
import json
import multiprocessing
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from perf import lists, queries
from perf.load import Crowd
from tests.harness import devices
from tests.harness.server import Tracio
from tracio import Backend, Result
from tracio.decisions.rules.stored import starter_text

# The usual size. A larger site has as many times more of each.
EVENTS, VISITORS, LIST_ENTRIES = 100_000, 10_000, 10_000
BUSY_DEVICES, BUSY_VISITS = 5, 10  # of one account, and by each of them
BUSY_ACCOUNT = "busy@example.com"


class Job(NamedTuple):
    name: str
    run: Callable[["Host"], float]  # returns its milliseconds
    grows: bool = False  # whether a larger site makes it a larger job
    samples: int = 7


def timed(call: Callable[..., object], *arguments: object, **named: object) -> float:
    started = time.perf_counter()
    call(*arguments, **named)
    return 1000 * (time.perf_counter() - started)


class Host:
    def __init__(self, stack: ExitStack, directory: Path, scale: int) -> None:
        directory.mkdir()
        self.stack, self.directory, self.scale = stack, directory, scale
        self.server = server = Tracio(directory / "data", workers=None)
        self.site = server.add_site("shop")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            old = pool.submit(queries.fill, server.data_dir, "shop", scale * EVENTS).result()
        self._old = itertools.cycle([each for each in old if each["linked_id"].startswith("user-")])
        self._numbers = itertools.count(10**6)
        lists.fill(server.data_dir, "shop", scale * LIST_ENTRIES)
        stack.enter_context(server)
        lists.spread(server.data_dir)
        self.crowd = Crowd(directory / "crowd", server.port, self.site.public_key, scale * VISITORS)
        self.backend = stack.enter_context(
            Backend(server.admin_url, self.site.secret_key, on_outage="block", timeout=60)
        )
        for number in range(scale * BUSY_DEVICES):
            browser = server.client(self.site)
            for _ in range(BUSY_VISITS):
                visit = browser.identify(devices.laptop(number), headers=devices.behind(number))
                self.backend.decide(visit.event_id, linked_id=BUSY_ACCOUNT, action="login")
        self.rules = self.file("rules.toml", starter_text())
        server.cli("rules", "set", "shop", self.rules)

    def file(self, name: str, text: str) -> Path:
        (path := self.directory / name).write_text(text)
        return path

    def name(self) -> str:
        return f"name-{next(self._numbers)}"

    def old(self) -> dict[str, Any]:
        """Another stored event of the last month, which has an account."""
        return next(self._old)

    def visit(self) -> Result:
        """Of a new device."""
        number = next(self._numbers) % 60_000
        with self.server.client(self.site) as browser:
            return browser.identify(devices.laptop(number), headers=devices.behind(number))

    def member(self) -> tuple[Result, str]:
        """A new device, and the account that it has confirmed."""
        visit, account = self.visit(), self.name()
        self.backend.decide(visit.event_id, linked_id=account, action="signup")
        self.backend.update_event(visit.event_id, linked_id=account)
        return visit, account

    def recording(self, usual_visits: int) -> Path:
        def lines() -> Iterator[str]:
            dice, count = random.Random(0), self.scale * usual_visits
            for minute in range(count):
                device = dice.randrange(count // 4)
                visit = {"time": 1_790_000_000 + 60 * minute, "ip": devices.address(device), "device": str(device)}
                visit |= {"storage": f"{device}-{dice.randrange(3)}", "signals": devices.anyone(device)}
                yield json.dumps(visit) + "\n"

        return self.file("visits.jsonl", "".join(lines()))
