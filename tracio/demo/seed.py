"""Plays a small shop's simulated customers and abusers against a running server, as browsers and a backend would."""

import random
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tracio.client import Client
from tracio.demo import devices
from tracio.demo.devices import Signals
from tracio_client import Backend

CUSTOMERS = 150
FAMILIES = 4
KIOSK_USERS = 60
FIRST_OF_RING = "trial-0@example.com"

_RING, _BOTS, _KIOSK, _THIEF = range(1_000, 1_005), range(1_100, 1_103), 1_200, 1_300  # their devices' numbers


class DemoVisit(NamedTuple):
    device: int
    account: str
    action: str | None  # without one there is no decision, and the browser only claims the account
    clears_storage: bool = False


def before_rules() -> Iterator[DemoVisit]:
    """Everyone is let in, so the rings become confirmed pairs."""
    for number in range(CUSTOMERS):
        yield DemoVisit(number, _customer(number), "signup")
        if number % 5 == 2:
            yield DemoVisit(CUSTOMERS + 5 * number + 1, _customer(number), "login")  # a phone
    for number in range(FAMILIES):
        yield DemoVisit(5 * number + 3, f"family-{number}@example.com", "signup")
    for number in range(KIOSK_USERS):
        yield DemoVisit(_KIOSK, _customer(number), "login")
    for number in range(4 * len(_RING)):
        account = f"trial-{number}@example.com"
        yield DemoVisit(_RING[number // 4], account, "signup", clears_storage=number % 2 == 1)
        if number % 4 == 0:  # this account ties two of the devices together
            yield DemoVisit(_RING[number // 4 - 1], account, "login")
    for number in range(3 * len(_BOTS)):
        yield DemoVisit(_BOTS[number % len(_BOTS)], f"bot-{number // 2}@example.com", "signup")
    yield DemoVisit(_RING[0], _customer(77), None)


def under_rules() -> Iterator[DemoVisit]:
    dice = random.Random(0)
    for number in dice.choices(range(CUSTOMERS), k=2 * CUSTOMERS):
        yield DemoVisit(
            number, _customer(number), dice.choice(["login", None, None]), clears_storage=dice.random() < 0.1
        )
    for number, device in enumerate([*_RING, *_BOTS, 8]):
        yield DemoVisit(device, f"late-{number}@example.com", "signup")
    yield DemoVisit(_THIEF, _customer(99), "login")


class Shop:
    def __init__(self, url: str, public_key: str, backend: Backend) -> None:
        self.counts = Counter[str]()  # visits, and decisions by outcome
        self._url, self._public_key, self._backend = url, public_key, backend
        self._browsers: dict[int, Client] = {}

    def receive(self, visit: DemoVisit) -> None:
        """Each device connects from a loopback address of its own, so the server needs to trust no proxy."""
        if visit.device not in self._browsers:
            address = f"127.{1 + visit.device // 250}.{visit.device % 250}.1"
            self._browsers[visit.device] = Client(self._url, self._public_key, local_address=address)
        signals = _signals(visit.device)
        with self._browsers[visit.device] as browser:
            if visit.clears_storage:
                browser.forget()
            headers = devices.browser_headers(signals, self._url)
            url = f"https://shop.example.com/{visit.action or 'basket'}"
            claim = None if visit.action else visit.account
            result = browser.identify(signals, claim, {"simulated": True}, headers, url=url)
        self.counts["visits"] += 1
        if visit.action:
            decided = self._backend.decide(result.event_id, linked_id=visit.account, action=visit.action)
            if decided.outage:
                raise OSError("the admin port gave no decision")
            self.counts[decided.decision] += 1


def _customer(number: int) -> str:
    return f"customer-{number}@example.com"


def _signals(device: int) -> Signals:
    signals = devices.honest(devices.in_full(devices.anyone(device) if device < _RING[0] else devices.laptop(device)))
    if device in _BOTS:
        return signals | {"webdriver": True}
    return signals | {"platform": "Linux x86_64"} if device == _RING[-1] else signals
