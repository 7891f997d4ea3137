"""Simulated browsers that keep visiting in the background while a test breaks things."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from tests.harness import devices
from tests.harness.server import Site
from tracio import ApiError, Client, Result


class Browser:
    def __init__(self, url: str, site: Site, number: int) -> None:
        self._url, self._site = url, site
        self._signals, self._headers = devices.laptop(number), devices.behind(number)
        self._client = Client(url, site.public_key)
        self.visitor_id = self.visit().visitor_id

    def visit(self) -> Result:
        return self._client.identify(self._signals, headers=self._headers)

    def visit_privately(self) -> Result:
        with Client(self._url, self._site.public_key) as client:
            return client.identify(self._signals, headers=self._headers)


def enrol(url: str, site: Site, count: int, first: int = 0) -> list[Browser]:
    return [Browser(url, site, number) for number in range(first, first + count)]


class Traffic:
    """Visits in turn with and without tokens, and enrols newcomers, until the block ends."""

    def __init__(self, url: str, site: Site, browsers: list[Browser]) -> None:
        self.browsers = browsers
        self.outcomes: Counter[str] = Counter()  # "same", "changed", or an error
        self._url, self._site = url, site
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        self._running = self._pool.submit(self._run)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._running.result()

    def _run(self) -> None:
        for turn in range(1_000_000):
            if self._stopping.is_set():
                return
            browser = self.browsers[turn % len(self.browsers)]
            try:
                if turn % 23 == 0:
                    self.browsers.append(Browser(self._url, self._site, 5000 + turn // 23))
                result = browser.visit_privately() if turn % 7 == 0 else browser.visit()
                self.outcomes["same" if result.visitor_id == browser.visitor_id else "changed"] += 1
            except (ApiError, OSError) as error:
                self.outcomes[str(error)] += 1
            time.sleep(0.002)
