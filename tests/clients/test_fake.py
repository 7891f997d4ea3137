"""Each fake is told the same story as a real server, and must answer as it does."""

import asyncio
import random
import subprocess
import sys
from dataclasses import asdict, is_dataclass, replace

import httpx
import pytest

from tests.harness import devices
from tests.harness.processes import Service, free_port, is_listening, program
from tests.node import AGENT, HERE
from tests.processes.admin.backend import HOSTILE
from tests.processes.admin.backend import Backend as Shop
from tests.test_readme import blocks
from tracio_client import ApiError, Backend
from tracio_client.testing import FakeTracio

FORGED = f"1790000000000.{'A' * 43}"
RULES = """
[[rule]]
id = "new-device"
when = 'action == "login" && account.new_device'
then = "review"
always = true

[[rule]]
id = "too-much"
when = 'facts.amount > 500'
then = "block"
"""


class NodeFake(Service):
    def __init__(self, directory):
        super().__init__(directory / "log")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def command(self):
        return [program("node"), HERE / "fake.js", self.port]

    def is_ready(self):
        return is_listening(self.port)

    def visit(self, browser, looks_like):
        options = {} if looks_like is None else {"looksLike": str(looks_like)}
        return httpx.post(f"{self.url}/visit", json=[str(browser), options], trust_env=False).text


class Story:
    """Keeps each answer, less what may differ: IDs, times, messages, and what a browser's signals tell."""

    def __init__(self, backend, visit):
        self.backend, self.answers = backend, []
        self.visit = lambda browser, looks_like=None: visit(browser, looks_like)
        self._visitors = {}

    def decide(self, event_id, linked_id=None, action=None, **question):
        answer = self.backend.decide(event_id, linked_id=linked_id, action=action, **question)
        gist = replace(answer, reasons=[each.code for each in answer.reasons], decision_id=bool(answer.decision_id))
        gist = replace(gist, visitor=answer.visitor and replace(answer.visitor, id=self._number(answer.visitor.id)))
        gist = replace(gist, event=answer.event and [answer.event.get("linked_id")])
        self.answers.append((linked_id, action, asdict(gist) if answer.first_use or not event_id else gist.reasons))
        return answer

    def call(self, method, *arguments, **named):
        try:
            result = getattr(self.backend, method)(*arguments, **named)
        except ApiError as error:
            return self.answers.append((method, error.status, error.code))
        gist = None
        if method == "devices":
            gist = sorted((self._number(each.visitor_id), each.trusted) for each in result)
        elif method == "event":
            gist = [result.get(name) for name in ("linked_id", "tags", "suspect")]
        elif is_dataclass(result):
            links = sorted((self._number(each.visitor_id), each.linked_id, each.source) for each in result.links)
            gist = sorted(map(self._number, result.visitors)), sorted(result.accounts), links
        self.answers.append((method, gist))
        return result

    def _number(self, visitor_id):
        return self._visitors.setdefault(visitor_id, len(self._visitors))

    def tell(self):
        self.of_trust()
        self.of_lists()
        self.of_mistakes()
        self.at_random()
        return self.answers

    def of_trust(self):
        decide, call, visit = self.decide, self.call, self.visit
        first = visit(1)
        for key in ("a", "a", "b"):
            owner = decide(first, HOSTILE, "signup", email="Ann@Example.com", idempotency_key=key).visitor
        decide(visit(1), HOSTILE, "login")
        decide(visit(2), HOSTILE, "signup", confirm=False, email="ann@example.com")
        decide(visit(2), HOSTILE, "checkout", facts={"amount": 20.5, "gift": True})
        decide(second := visit(2), HOSTILE, "login", facts={"amount": 501})
        call("devices", HOSTILE)
        call("update_event", second, linked_id=HOSTILE, tags={"plan": "trial"})
        call("event", second)
        decide(visit(2), "bob", "signup", email="ann@example.com")
        for depth in (1, 2, 3):
            call("connections", visitor_id=owner.id, depth=depth)
        call("label", "fraud", linked_id=HOSTILE, note="chargeback")
        decide(visit(2), "bob", "login")
        call("label", "legitimate", event_id=first)
        decide(visit(2), "bob", "login")
        call("revoke_device", next(d.id for d in call("devices", HOSTILE) if d.visitor_id == owner.id), HOSTILE)
        decide(visit(1), HOSTILE, "login")
        call("update_event", decide(None, "cy", "signup", email="cy@example.com").decision_id, linked_id="cy")
        decide("", "cy2", "renewal", expect_event=False, email="cy@example.com")
        shared = decide(visit(3), "di", "signup").visitor.id
        decide(visit(4, looks_like=3), "di", "login")
        call("remove_pair", shared, "di")
        call("connections", linked_id="di")
        decide(leaving := visit(5), "ed", "signup")
        call("split", leaving)
        decide(visit(5), "ed", "login")
        call("erase_visitor", decide(visit(6), "flo", "signup").visitor.id)
        decide(visit(6), "flo", "login")

    def of_lists(self):
        question = {"email": "x@mail.example.org", "facts": {"card": "fp_1", "amount": 900}, "ip_address": "192.0.2.9"}
        entries = {"account": "x", "address": "192.0.2.9", "email": "X@mail.example.org", "domain": "example.org"}
        for kind, value in (entries | {"fact": "card=fp_1"}).items():
            for name in ("block", "trust"):
                entry_id = self.call("add_to_list", name, kind, value)
                self.decide(None, "x", "login" if kind == "account" else "", expect_event=False, **question)
                self.call("remove_from_list", entry_id)

    def of_mistakes(self):
        self.decide(FORGED, "ann")
        for question in ({"email": "ann"}, {"facts": {"a": [1]}}, {"linked_id": 17}):
            self.call("decide", None, **question)
        self.call("event", FORGED)
        self.call("update_event", self.decide(None).decision_id, suspect=True)
        self.call("revoke_device", "0" * 32, "ann")
        self.call("remove_pair", "A" * 20, "ann")
        self.call("label", "fraud")
        self.call("connections")

    def at_random(self):
        choose = random.Random(1).choice
        for _ in range(60):
            event_id = self.visit(browser) if (browser := choose([None, 11, 12, 13, 14])) else None
            account, action = choose(["p", "q", "r", "s", None]), choose(["signup", "login", "checkout"])
            email = choose([None, f"{account}@example.net"])
            answer = self.decide(event_id, account, action, confirm=choose([True, False]), email=email)
            if account and answer.decision == "review" and choose([True, False, False]):
                self.call("update_event", answer.decision_id or event_id, linked_id=account)


@pytest.fixture(scope="module")
def real_answers(server, tmp_path_factory):
    shop, browsers = Shop(server), {}
    (rules := tmp_path_factory.mktemp("fake") / "rules.toml").write_text(RULES)
    server.cli("rules", "set", shop.site.name, rules)

    def visit(browser, looks_like):
        client, number = browsers.setdefault(browser, server.client(shop.site)), looks_like or browser
        return client.identify(devices.laptop(number), headers=devices.behind(number)).event_id

    with Backend(server.admin_url, shop.site.secret_key, on_outage="block", timeout=30) as backend:
        return Story(backend, visit).tell()


def test_the_python_fake_answers_as_a_server_does(real_answers):
    fake = FakeTracio()
    fake.add_rule(
        "new-device", "review", lambda d: d.action == "login" and d.account and d.account.new_device, always=True
    )
    fake.add_rule("too-much", "block", lambda d: d.facts.get("amount", 0) > 500)
    story = Story(fake.backend(on_outage="block"), lambda name, like: fake.visit(name, looks_like=like))
    assert story.tell() == real_answers


def test_the_javascript_fake_answers_as_a_server_does(real_answers, start, tmp_path):
    fake = start(NodeFake(tmp_path))
    assert Story(start(Backend(fake.url, "fake", on_outage="block", timeout=30)), fake.visit).tell() == real_answers


def test_the_fake_serves_asyncio_and_refuses_what_it_cannot_imitate():
    fake = FakeTracio()
    assert asyncio.run(fake.async_backend(on_outage="block").decide(fake.visit(), action="a")).decision == "allow"
    assert [question["action"] for question in fake.questions] == ["a"]
    with pytest.raises(ApiError, match="not_in_the_fake"):
        fake.backend(on_outage="block").add_to_list("block", "address", "192.0.2.0/24")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "command"), [("python", [sys.executable, "-c"]), ("js", ["node", "--input-type=module", "--eval"])]
)
def test_the_manuals_snippets_pass(language, command):
    subprocess.run([*command, *blocks("docs/testing.md", language)], cwd=AGENT, check=True)
