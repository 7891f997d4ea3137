"""Sign-ups that a server has acknowledged, and a later check that it still stands by each."""

import itertools
import json
import urllib.request
import uuid
from collections import Counter
from typing import Any, NamedTuple

from tests.harness import devices
from tests.harness.server import Tracio
from tracio import Client
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.decisions.rules.stored import store

RULES = """
[[rule]]
id = "counted"
when = 'visitor.decisions.one_day > 1'
then = "block"
shadow = true
"""


class SignUp(NamedTuple):
    device: int
    browser: Client
    event_id: str


class Promises:
    """Of one new site. `checks` counts the answers that were right, degraded, refused and wrong."""

    def __init__(self, server: Tracio) -> None:
        self.server, self.site = server, server.add_site()
        registry = Registry(Settings(data_dir=str(server.data_dir)))
        registry.edit(lambda control: store(control, self.site.name, RULES))
        self.allowed: list[SignUp] = []
        self.checks = Counter[str]()
        self.wrong: list[str] = []
        self._devices = itertools.count()

    def sign_up(self, count: int, host: Tracio | None = None) -> list[dict[str, Any]]:
        """Of new devices. Returns the answers, and leaves out the calls that got none."""
        answers = []
        for device in itertools.islice(self._devices, count):
            event_id = self._visit(device, browser := self.server.client(self.site))
            if answer := self._decide(event_id, f"account-{device}", host, action="signup"):
                answers.append(answer)
                self.allowed += [SignUp(device, browser, event_id)] * (answer["decision"] == "allow")
        return answers

    def check(self) -> Counter[str]:
        """Returns this round's counts."""
        before = self.checks.copy()
        for device, browser, event_id in self.allowed:
            if answer := self._decide(event_id, "another"):
                self._judge(answer, device, used=answer["decision"] == "block")
            if answer := self._decide(self._visit(device, browser), f"account-{device}", confirm=False):
                account = answer["account"]
                held = {"paired": account["familiar"], "trusted": not account["new_device"], "known": account["known"]}
                self._judge(answer, device, counted=bool(answer["shadow"]), **held)
        return self.checks - before

    def unrecorded(self) -> int:
        found, query = set(), "/v4/decisions?limit=100&decision=allow"
        page = self.server.api(self.site, query)
        while True:
            found |= {each["event_id"] for each in page["decisions"]}
            if "pagination_key" not in page:
                return sum(each.event_id not in found for each in self.allowed)
            page = self.server.api(self.site, f"{query}&pagination_key={page['pagination_key']}")

    def _judge(self, answer: dict[str, Any], device: int, **held: bool) -> None:
        broken = [name for name, is_held in held.items() if not is_held]
        verdict = "degraded" if answer.get("degraded") else "wrong" if broken else "right"
        self.checks[verdict] += 1
        self.wrong += [f"device {device} is not {' or '.join(broken)}"] * (verdict == "wrong")

    def _visit(self, device: int, browser: Client) -> str:
        return browser.identify(devices.laptop(device), headers=devices.behind(device)).event_id

    def _decide(self, event_id: str, account: str, host: Tracio | None = None, **more: object) -> dict[str, Any] | None:
        body = json.dumps({"event_id": event_id, "linked_id": account, **more}).encode()
        headers = {"Authorization": f"Bearer {self.site.secret_key}", "Idempotency-Key": uuid.uuid4().hex}
        request = urllib.request.Request(f"{(host or self.server).admin_url}/v4/decisions", body, headers)
        try:
            with urllib.request.urlopen(request, timeout=30) as response:
                return dict(json.load(response))
        except OSError:
            self.checks["refused"] += 1
            return None
