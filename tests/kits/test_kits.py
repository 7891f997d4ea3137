"""What every kit promises."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.kits.people import FORGED, FRESH, PASSWORD, gist, new_address


def test_an_owner_signs_up_and_logs_in_with_no_code(app, person):
    email = (owner := person()).join()
    owner.log_in(email)
    assert (owner.account, app.mails(email)) == (email, [])
    assert owner.actions() == [("signup", "allow"), ("login", "allow")]


@pytest.mark.parametrize("event", [FRESH, "", None], ids=["copied signals", "empty ID", "no ID"])
def test_a_thief_with_the_password_gets_no_session(app, person, event):
    email = (owner := person()).join()
    (thief := person(like=owner)).log_in(email, event=event)
    assert app.code(email)
    for guess in ("", "AAAAA-AAAAA", "é\0" * 999):
        assert "wrong or too old" in thief.enter(guess).text
    thief.submit(thief.resume_path)
    assert (thief.account, thief.device_ids()) == (None, [])
    assert len(app.devices(owner.linked_id)) == 1


def test_a_code_works_once_and_trusts_the_browser_that_entered_it(app, person):
    email, phone, thief = person().join(), person(), person()
    phone.log_in(email)
    thief.log_in(email)
    phone.enter(f" {(code := app.code(email)).lower().replace('-', ' ').replace('o', '0')} ")
    thief.enter(code)
    assert (phone.account, thief.account) == (email, None)
    phone.leave()
    phone.log_in(email)
    assert phone.account == email


def test_the_code_of_ones_own_account_opens_no_other(app, person):
    victim, own, thief = person().join(), person().join(), person()
    thief.log_in(own)
    thief.log_in(victim)
    thief.enter(app.code(own))
    assert thief.account is None


def test_a_thiefs_attempts_neither_void_the_owners_code_and_link_nor_fill_the_mailbox(app, person):
    email, phone, thief = person().join(), person(), person()
    phone.log_in(email)
    code = app.code(email)
    for _ in range(8):
        thief.log_in(email)
        thief.enter("AAAAA-AAAAA")
    assert len(app.mails(email)) <= 2  # a second, if the code's ten minutes have just ended
    phone.enter(code)
    assert phone.account == email
    (owner := person()).ask_for_reset(email)
    link = app.link(email)
    thief.log_in(email)
    owner.reset(link, "another long password")
    thief.enter(app.code(email))
    owner.log_in(email, "another long password")
    owner.enter(app.code(email))
    assert (owner.account, thief.account) == (email, None)


@pytest.mark.parametrize(
    ("domain", "event"), [("no-login.example", FRESH), ("example.com", FORGED), ("example.com", "x")]
)
def test_a_blocked_login_looks_like_a_wrong_password(app, person, domain, event):
    email, thief = person().join(domain), person()
    assert gist(thief.log_in(email, event=event)) == gist(thief.log_in(email, "wrong password", event))
    assert (thief.account, app.mails(email)) == (None, [])


def test_failed_logins_are_counted_by_account_and_confirm_nothing(app, person):
    email, thief = (owner := person()).join(), person()
    for name in (email, "nobody@example.com", "Nobody@example.com"):
        thief.log_in(name, "wrong password")
    assert thief.actions() == [("login_failed", "allow")] * 3
    known, unknown, again = (each["linked_id"] for each in app.decisions(visitor_id=thief.visit.visitor_id))
    assert (known, unknown, "nobody" in unknown) == (owner.linked_id, again, False)
    assert len(app.devices(known)) == 1


def test_signing_up_with_a_taken_name_trusts_nothing(app, person):
    email, thief = (owner := person()).join(), person()
    thief.sign_up(email)
    thief.log_in(email)
    assert (thief.account, len(app.devices(owner.linked_id))) == (None, 1)


def test_a_blocked_sign_up_leaves_the_name_free_and_gives_no_reason(person):
    email, someone = new_address(), person()
    answers = someone.sign_up(email, FORGED), someone.sign_up(new_address("blocked.example"))
    assert answers[0].status_code == 403 and gist(answers[0]) == gist(answers[1])
    someone.sign_up(email)
    assert someone.account == email


def test_a_reviewed_sign_up_cannot_be_left_and_finished_by_logging_in(app, person):
    (abuser := person()).join()
    abuser.sign_up(email := new_address())
    assert abuser.account is None
    abuser.leave()
    # Even where the rules would allow the login.
    linked_id = app.decisions(visitor_id=abuser.visit.visitor_id)[-1]["linked_id"]
    app.backend.call("/v4/lists", "POST", {"list": "trust", "kind": "account", "value": linked_id})
    abuser.log_in(email)
    assert (abuser.actions()[1:], abuser.account) == ([("signup", "review"), ("login", "allow")], None)
    assert app.devices(linked_id) == []
    abuser.enter(app.code(email))
    abuser.leave()
    abuser.log_in(email)
    assert abuser.account == email


def test_of_sign_ups_that_race_from_one_device_one_needs_no_review(person):
    tabs = [first := person(), *(person(like=first) for _ in range(3))]
    events = [first.event_id() for _ in tabs]
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda tab, event: tab.sign_up(new_address(), event), tabs, events))
    assert sum(bool(tab.account) for tab in tabs) == 1


def test_a_request_for_a_reset_shows_no_account_and_only_a_block_stops_it(app, person):
    email, someone = person().join(), person()
    assert someone.ask_for_reset(email, FORGED).status_code == 403
    assert gist(someone.ask_for_reset(email, FORGED)) == gist(someone.ask_for_reset(new_address(), FORGED))
    assert someone.ask_for_reset(new_address("blocked.example")).status_code == 403
    assert app.mails(email) == []
    assert gist(someone.ask_for_reset(email, "")) == gist(someone.ask_for_reset(new_address(), ""))
    assert app.link(email)
    assert someone.actions() == [("password_reset", "block")]
    for odd in ("ann", "a b@example.com", "a" * 100_000, "ann@[127.0.0.1]"):
        assert someone.ask_for_reset(odd).status_code < 500


def test_a_reset_revokes_every_device_and_ends_its_sessions(app, person):
    email, owner = (squatter := person()).join(), person()
    squatter.log_in(email)
    owner.ask_for_reset(email)
    owner.reset(app.link(email), PASSWORD)
    assert (squatter.account, app.devices(squatter.linked_id)) == (None, [])


def test_an_owner_revokes_a_copied_browser_and_nobody_else_can(app, person):
    email, stranger = (owner := person()).join(), person()
    (thief := person(like=owner)).agent = copy.copy(owner.agent)
    owner.log_in(email)
    (device_id,) = owner.device_ids()
    stranger.sign_up(new_address())
    for each in (device_id, "..", ""):
        assert stranger.submit(stranger.revoke_path, None, id=each).status_code == 200
    forged = owner.http.post(owner.revoke_path, data={"id": device_id}, headers={"Origin": "http://localhost"})
    assert (forged.status_code, owner.device_ids()) == (403, [device_id])
    assert "No browser is remembered" in owner.submit(owner.revoke_path, None, id=device_id).text
    for each in (owner, thief):
        each.leave()
        each.log_in(email)
    owner.enter(app.code(email))
    thief.log_in(email)
    assert (owner.account, thief.account) == (email, None)
