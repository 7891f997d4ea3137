"""A login from a browser that the account does not trust is a new device, however much it looks like the owner's."""

import copy

import pytest

from tests.decisions.deciding import Decider, outcome, rule
from tests.decisions.test_relations import Storage
from tests.decisions.test_steps import at_once
from tests.harness import devices
from tests.harness.processes import eventually
from tests.releases.test_upgrade import released, upgrade

ALLOWED, CHALLENGED = ("allow",), ("review", "new-device")


@pytest.fixture
def backend(backend):
    backend.set_rules(rule("new-device", "action == 'login' && account.new_device", "review"))
    return backend


def log_in(storage, account="ann"):
    return outcome(storage.decide(account, action="login"))


def signed_up(backend):
    owner = Storage(backend)
    assert owner.decide("ann", action="signup")["account"]["known"] is False
    assert log_in(owner) == ALLOWED
    return owner


def devices_of(backend, account="ann"):
    return backend.call("/v4/devices", linked_id=account)["devices"]


def test_a_copy_of_the_signals_is_familiar_and_still_a_new_device(backend):
    owner, thief = signed_up(backend), Storage(backend)
    answer = thief.decide("ann", action="login")
    assert (answer["visitor"]["id"], answer["event"]["tracio"]["match"]) == (owner.first.visitor_id, "token")
    assert answer["account"] == {"new_device": True, "familiar": True, "known": True, "devices": 2}
    assert (log_in(thief), log_in(owner)) == (CHALLENGED, ALLOWED)


def test_identical_machines_that_arrive_together_share_no_trust(backend, server):
    browsers = [server.client(backend.site) for _ in range(4)]
    first = at_once(lambda each: each.identify(devices.laptop(0), headers=devices.behind(0)), browsers)
    assert len({each.visitor_id for each in first}) == 1
    backend.decide(first[0], linked_id="ann", action="signup")
    assert [outcome(backend.decide(each, linked_id="ann", action="login")) for each in first[1:]] == [CHALLENGED] * 3


@pytest.mark.parametrize("action", ["signup", "checkout", None])
def test_another_allowed_action_trusts_nobody_for_a_known_account(backend, action):
    signed_up(backend)
    thief = Storage(backend, devices.laptop(1))
    assert outcome(thief.decide("ann", action=action)) == ALLOWED
    assert log_in(thief) == CHALLENGED
    assert sorted(each["trusted"] for each in devices_of(backend)) == [False, True]


def test_a_site_names_the_actions_that_earn_trust(backend):
    signed_up(backend)
    backend.set("--trust-action", "passkey")
    phone = Storage(backend, devices.android())
    phone.decide("ann", action="passkey")
    assert log_in(phone) == ALLOWED


def test_the_second_factor_trusts_that_storage_alone(backend):
    signed_up(backend)
    laptop, twin = Storage(backend, devices.laptop(1)), Storage(backend, devices.laptop(1))
    backend.patch(laptop.visit(), linked_id="ann")
    assert (log_in(laptop), log_in(twin), log_in(laptop, "bob")) == (ALLOWED, CHALLENGED, CHALLENGED)


def test_a_revoked_copy_stays_out_once_the_owner_is_trusted_again(backend):
    owner = signed_up(backend)
    thief = copy.copy(owner)
    thief.client = copy.copy(owner.client)
    assert log_in(thief) == ALLOWED
    (device,), held = devices_of(backend), thief.visit()
    assert (device["visitor_id"], device["browser"], device["trusted"]) == (owner.first.visitor_id, "Chrome", True)
    assert backend.refusal(f"/v4/devices/{device['id']}", "DELETE", linked_id="bob").code == "device_not_found"
    backend.call(f"/v4/devices/{device['id']}", "DELETE", linked_id="ann")
    assert devices_of(backend) == []
    answer = backend.decide(held, linked_id="ann", action="login")
    assert answer["account"] == {"new_device": True, "familiar": False, "known": True, "devices": 2}
    thief.decide("ann", action="signup")
    backend.patch(owner.visit(), linked_id="ann")
    assert (log_in(owner), log_in(thief)) == (ALLOWED, CHALLENGED)
    redis = backend.server.private_redis()
    redis.delete(*redis.keys(f"t?:{backend.site_id:08x}:*"))
    assert (log_in(owner), log_in(thief)) == (ALLOWED, CHALLENGED)


def test_an_erased_account_is_no_longer_known(backend):
    signed_up(backend)
    backend.call("/v4/visitors", "DELETE", linked_id="ann")
    assert backend.sign_up(1, "ann")["account"] == {"new_device": True, "familiar": False, "known": False, "devices": 1}


@pytest.mark.extended
def test_a_split_takes_along_two_thousand_accounts_at_once(backend):
    first, second = Storage(backend), Storage(backend)
    backend.decide(first.first, linked_id="ann")
    for number in range(2_000):
        last = backend.decide(visit := second.visit(), linked_id=f"account-{number}")
    assert last["visitor"]["accounts"] == 2_001
    backend.call(f"/v4/events/{visit.event_id}/split", "POST")
    assert (first.counts(), second.counts()) == ((1, 1), (2_000, 2_000))


@pytest.mark.extended
def test_what_the_last_release_paired_is_trusted_for_its_storages(start, tmp_path):
    server = start(released(tmp_path / "data", version="0.2.0"))
    backend = Decider(server, server.add_site())
    used = backend.visit(0)
    backend.decide(used, linked_id="ann", action="signup")
    backend.patch(backend.visit(1), linked_id="ann")
    undone = backend.decide(backend.visit(2), linked_id="ann")["visitor"]["id"]
    backend.call("/v4/pairs", "DELETE", visitor_id=undone, linked_id="ann")
    server.stop()
    upgrade(server).start()

    def accounts():
        answers = [backend.sign_up(device, "ann", confirm=False) for device in range(3)]
        answers.append(backend.decide(backend.cleared(0), linked_id="ann", confirm=False))
        return not any(each.get("degraded") for each in answers) and [each["account"] for each in answers]

    for _ in range(2):
        found = [(each["new_device"], each["familiar"], each["known"]) for each in eventually(accounts)]
        assert found[:3] == [(False, True, True), (False, True, True), (True, False, True)] and found[3][0]
        assert outcome(backend.decide(used)) == ("block", "already_used")
        server.private_redis().flushall()
