"""The guides' commands, run as they are written. packaging/ runs those that need root."""

import copy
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

    def browser(self):
        return self.server.client(self.site)

    def visit(self, device, browser=None):
        """With empty storage, unless there is a browser."""
        return (browser or self.browser()).identify(devices.laptop(device), headers=devices.behind(device)).event_id

    def run(self, command, event_id, account):
        printed = shell(filled(command, self.server, self.site, event_id).replace("ACCOUNT", account), self.server)
        return printed and json.loads(printed)


def test_a_second_trial_gets_a_review_and_so_does_one_without_an_event(server, tmp_path):
    *setup, decide, confirm = blocks("docs/stop-trial-abuse.md", "sh")
    reader = Reader(server, tmp_path, "".join(setup))
    attempts = [(reader.visit(1), "ann"), (reader.visit(2), "bob"), (used := reader.visit(1), "ann2"), (used, "ann3")]
    answers = [reader.run(decide, *each) for each in [*attempts, ("", "cy")]]
    assert [each["decision"] for each in answers] == ["allow", "allow", "review", "block", "review"]
    reader.run(confirm, answers[-1]["decision_id"], "cy")
    assert reader.run(decide, "", "cy")["account"]["known"]


class Login(Reader):
    def __init__(self, server, folder):
        setup, *commands = blocks("docs/protect-a-login.md", "sh")
        self.decide, self.confirm, self.sign_up_again, self.list, self.revoke = commands
        super().__init__(server, folder, setup)

    def log_in(self, account, device, browser=None):
        return self.run(self.decide, self.visit(device, browser), account)["decision"]

    def pass_second_factor(self, account, device, browser):
        event_id = self.visit(device, browser)
        assert self.run(self.decide, event_id, account)["decision"] == "review"
        self.run(self.confirm, event_id, account)
        assert self.log_in(account, device, browser) == "allow"


@pytest.fixture(scope="module")
def login(server, tmp_path_factory):
    return Login(server, tmp_path_factory.mktemp("login"))


def test_a_browser_that_only_looks_like_the_owners_gets_a_review(login):
    login.pass_second_factor("ann", 1, login.browser())
    thief = login.browser()
    assert [login.log_in("ann", 1, thief), login.log_in("ann", 1, thief), login.log_in("ann", 2)] == ["review"] * 3


@pytest.mark.parametrize("action", ["signup", "checkout"])
def test_another_action_does_not_trust_a_thief_for_an_account_that_tracio_does_not_know(login, action):
    thief, account = login.browser(), f"old-{action}"
    answer = login.run(login.sign_up_again.replace("signup", action), login.visit(3, thief), account)
    assert (answer["decision"], answer["account"]["known"]) == ("allow", False)
    assert login.log_in(account, 3, thief) == "review"


def test_a_login_without_an_event_gets_a_review_every_time(login):
    first = login.run(login.decide, "", "bob")
    login.run(login.confirm, first["decision_id"], "bob")
    assert [first["decision"], login.run(login.decide, "", "bob")["decision"]] == ["review"] * 2


def test_a_copy_of_the_profile_works_until_it_is_revoked(login):
    login.pass_second_factor("cy", 4, owner := login.browser())
    thief = copy.copy(owner)
    assert login.log_in("cy", 4, thief) == "allow"
    (device,) = login.run(login.list, "", "cy")["devices"]
    login.run(login.revoke.replace("DEVICE_ID", device["id"]), "", "cy")
    assert login.log_in("cy", 4) == "review"  # though the account has no device now
    login.pass_second_factor("cy", 4, owner)
    assert [login.log_in("cy", 4, thief), login.log_in("cy", 4, owner)] == ["review", "allow"]


def test_a_guessed_password_gets_a_review_and_its_owner_does_not(server, tmp_path):
    setup, failed, log_in = blocks("docs/stop-credential-stuffing.md", "sh")
    reader = Reader(server, tmp_path, setup)
    reader.run(log_in, reader.visit(0, owner := reader.browser()), "ann")
    answers = [reader.run(failed, reader.visit(device), "ann")["decision"] for device in range(1, 12)]
    assert answers == ["allow"] * 10 + ["review"]
    assert reader.run(log_in, reader.visit(12), "ann")["decision"] == "review"
    assert reader.run(log_in, reader.visit(0, owner), "ann")["decision"] == "allow"


def test_a_fourth_card_gets_a_review_and_a_banned_one_a_block(server, tmp_path):
    setup, pay, label, ban = blocks("docs/stop-card-testing.md", "sh")
    reader = Reader(server, tmp_path, setup)

    def decision(device, card):
        return reader.run(pay.replace("CARD", card), reader.visit(device), "ann")["decision"]

    assert [decision(1, card) for card in "abcad"] == ["allow"] * 4 + ["review"]
    assert reader.run(label, "", "ann")["label"] == "fraud"
    shell(ban.replace("CARD", "a"), server)
    assert eventually(lambda: decision(2, "a") == "block")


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
