"""The guides' commands, run as they are written. packaging/ runs those that need root."""

import json
import re

import pytest

from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.server import Site, Tracio
from tests.test_readme import blocks, filled, shell


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Tracio(tmp_path_factory.mktemp("guides") / "data", workers=1) as running:
        yield running


class Reader:
    def __init__(self, server, folder, setup):
        self.server = server
        self.site = Site("", *re.findall(r"[ps]k_\w+", shell(setup, server, folder))[:2])

    def visit(self, device):
        """With empty storage."""
        return self.server.client(self.site).identify(devices.laptop(device), headers=devices.behind(device)).event_id

    def run(self, command, event_id, account):
        printed = shell(filled(command, self.server, self.site, event_id).replace("ACCOUNT", account), self.server)
        return printed and json.loads(printed)["decision"]


def test_a_second_trial_gets_a_review(server, tmp_path):
    *setup, decide = blocks("docs/stop-trial-abuse.md", "sh")
    reader = Reader(server, tmp_path, "".join(setup))
    attempts = [(reader.visit(1), "ann"), (reader.visit(2), "bob"), (used := reader.visit(1), "ann2"), (used, "ann3")]
    assert [reader.run(decide, *each) for each in attempts] == ["allow", "allow", "review", "block"]


def test_a_new_device_gets_a_review_until_it_is_confirmed(server, tmp_path):
    setup, decide, confirm = blocks("docs/protect-a-login.md", "sh")
    reader = Reader(server, tmp_path, setup)
    events = [reader.visit(1), reader.visit(2)]
    assert [reader.run(decide, event_id, "ann") for event_id in events] == ["allow", "review"]
    reader.run(confirm, events[1], "ann")
    assert [reader.run(decide, reader.visit(device), "ann") for device in (2, 3)] == ["allow", "review"]


def test_sites_are_applied_and_compared(server):
    printed = shell(*blocks("docs/sites.md", "sh"), server)
    site = Site("shop", re.findall(r"pk_\w+", printed)[2], re.findall(r"sk_\w+", printed)[0])
    server.cli("webhook", "remove", "shop", json.loads(server.cli("webhook", "list", "--json"))[0]["id"])
    client = server.client(site)
    for _ in range(2):
        result = client.identify(devices.laptop(), tags={"old_visitor_id": "old"})
    server.event(site, result.event_id)
    assert "Agreement  100.0% of the 2 events" in shell(*blocks("docs/fingerprint.md", "sh"), server)


def test_the_health_check_follows_the_server(start, tmp_path):
    server = start(Tracio(tmp_path / "data", workers=1))
    check = "tracio health 2>&1 || echo failed"
    assert eventually(lambda: shell(check, server) == "ready\n")
    server.stop()
    assert re.fullmatch(rf"tracio: port {server.port} does not answer.*\nfailed\n", shell(check, server))
