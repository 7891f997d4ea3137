"""The starter rules on a running server: whom they hold, and what they cost the honest groups of docs/rules.md."""

from collections import Counter

import pytest

from tests.decisions.deciding import codes
from tests.harness import devices
from tests.harness.processes import eventually
from tracio.decisions.rules.stored import starter_text

OFFICE = "100.70.1.1"


class Shop:
    def __init__(self, backend):
        self.backend = backend
        backend.set_rules(starter_text())
        eventually(lambda: codes(answer := self.ask(999, "login", "nobody")) and "degraded" not in answer, 60)

    def browser(self):
        return self.backend.server.client(self.backend.site)

    def ask(self, device, action, account, address=None, browser=None, **more):
        """`device` is a laptop's number, or signals."""
        signals = devices.honest(devices.laptop(device) if isinstance(device, int) else device)
        headers = devices.browser_headers(signals) | {"X-Forwarded-For": address or devices.address(device)}
        visit = (browser or self.browser()).identify(signals, headers=headers)
        return self.backend.decide(visit, action=action, linked_id=account, **more)


@pytest.fixture
def shop(backend):
    return Shop(backend)


def held(answers):
    assert all(each["decision"] != "block" and not each.get("failed") for each in answers)
    return Counter(code for each in answers for code in codes(each))


def test_guessing_is_held_and_does_not_lock_the_owner_out(shop):
    shop.ask(0, "signup", "ann", browser=(owner := shop.browser()))
    guesses = [shop.ask(number, "login_failed", "ann", confirm=False) for number in range(1, 26)]
    assert held(guesses) == {"guessed-password": 15}
    assert shop.ask(0, "login", "ann", browser=owner)["decision"] == "allow"


def test_stuffing_from_the_owners_address_and_a_copy_of_its_signals_spares_the_owner(shop):
    shop.ask(0, "signup", "ann", OFFICE, owner := shop.browser())
    tries = [shop.ask(0, "login_failed", f"user-{number}", OFFICE, confirm=False) for number in range(25)]
    assert held(tries) == {"stuffing-address": 5, "account-hopping": 21}
    assert shop.ask(0, "login", "ann", OFFICE, owner)["decision"] == "allow"


@pytest.mark.parametrize("account_of", [lambda _: "ann", lambda _: None, "user-{}".format])
def test_a_devices_fourth_card_is_held(shop, account_of):
    browser = shop.browser()
    answers = [shop.ask(0, "checkout", account_of(n), browser=browser, facts={"card": f"fp_{n}"}) for n in range(4)]
    assert list(map(codes, answers)) == [[], [], [], ["device-cards"]]


def test_cards_are_counted_across_devices_by_address_and_by_account(shop):
    def pay(number, account, address=None):
        return shop.ask(number, "checkout", account, address, facts={"card": f"fp_{number}"}, confirm=False)

    assert held([pay(number, None, OFFICE) for number in range(22)]) == {"address-cards": 2}
    assert held([pay(number, "ann") for number in range(30, 37)]) == {"account-cards": 2}


def test_a_mailbox_a_throw_away_address_and_a_chargeback_count(shop):
    emails = ["fraud@gmail.com", "f.raud+1@gmail.com", "x@mailinator.com"]
    answers = [shop.ask(number, "signup", email, email=email) for number, email in enumerate(emails)]
    assert list(map(codes, answers)) == [[], ["same-mailbox"], ["disposable-email"]]
    shop.backend.call("/v4/labels", "POST", {"linked_id": emails[0], "label": "fraud"})
    assert "fraud-device" in codes(shop.ask(0, "signup", "again"))


def test_a_script_that_varies_its_signals_is_held_by_its_address(shop):
    assert held([shop.ask(number, "signup", f"user-{number}", OFFICE) for number in range(60)]) == {"busy-address": 40}


def test_a_script_that_varies_its_address_and_software_is_held_by_its_hardware(shop):
    def disguise(number):
        other = devices.laptop(number)
        return devices.laptop() | {name: other[name] for name in ("fonts", "timezone", "languages", "canvas")}

    answers = [shop.ask(disguise(n), "signup", f"user-{n}", f"100.70.1.{n}") for n in range(1, 16)]
    assert held(answers)["busy-hardware"] == 5


def test_a_campus_passes_unless_it_shares_one_address(shop):
    answers = [shop.ask(number, "signup", f"student-{number}", f"100.70.1.{1 + number % 10}") for number in range(60)]
    assert held(answers) == {}


def test_an_office_of_identical_laptops_is_reviewed_once_and_then_logs_in(shop):
    staff = {f"staff-{number}": shop.browser() for number in range(12)}
    answers = {name: shop.ask(0, "signup", name, OFFICE, browser) for name, browser in staff.items()}
    assert held(answers.values()) == {"second-trial": 11, "busy-hardware": 2}
    for name, answer in answers.items():
        shop.backend.call(f"/v4/events/{answer['event']['event_id']}", "PATCH", {"linked_id": name})
    assert held([shop.ask(0, "login", name, OFFICE, browser) for name, browser in staff.items()]) == {}


def test_a_family_is_reviewed_only_on_the_computer_that_it_shares(shop):
    answers = [shop.ask(device, "signup", name, OFFICE) for device, name in enumerate(["ann", "bob", "cy"])]
    assert held([*answers, shop.ask(0, "signup", "dee", OFFICE)]) == {"second-trial": 1}
