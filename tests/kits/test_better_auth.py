"""Better Auth's other ways into a session, and the plug-in's options."""

import subprocess

import httpx
import pytest

from tests.harness.processes import program
from tests.kits.apps import BetterAuthVariants
from tests.kits.people import FORGED, FRESH, PASSWORD, gist, new_address
from tests.node import HERE

pytestmark = pytest.mark.extended


@pytest.fixture
def app(apps):
    return apps(BetterAuthVariants)


def test_a_held_login_shows_no_token_or_cached_session_and_can_be_repeated_with_the_code(app, person):
    email, phone = person().join(), person()
    held = phone.log_in(email, callbackURL="/next")
    assert (held.status_code, sorted(held.json())) == (401, ["code", "message", "url"])
    assert list(held.cookies) == ["better-auth.tracio_held"]
    assert not {"set-auth-token", "location"} & set(held.headers)
    passed = phone.call("/api/auth/tracio/verify-code", None, code=app.code(email)).json()
    assert (passed["url"], phone.account) == ("/next", email)
    (native := person()).log_in(email)
    native.leave()
    native.log_in(email, headers={"X-Tracio-Code": app.code(email)})
    assert native.account == email


@pytest.mark.parametrize("event", [FRESH, "", FORGED], ids=["allow", "review", "block"])
def test_a_taken_address_and_a_free_one_get_the_same_answer(app, person, event):
    taken, free = person().join(), new_address()
    answers = [gist(person(variant="hiding").sign_up(email, event), email) for email in (taken, free)]
    assert answers[0] == answers[1]
    assert bool(app.mails(free)) == (event != FORGED)


def test_the_link_that_confirms_an_address_signs_in_once_the_browser_is_identified(app, person):
    (owner := person(variant="hiding")).sign_up(email := new_address(), "", callbackURL="/next")
    assert (owner.open(app.link(email)).url.path, owner.account) == (owner.identify_path, None)
    assert (owner.submit(owner.resume_path).url.path, owner.account) == ("/next", email)


@pytest.mark.parametrize("variant", ["failingUser", "failingAccount"])
def test_the_pair_is_removed_if_creating_the_account_fails(person, variant):
    someone = person(variant=variant)
    assert someone.sign_up(new_address()).is_error
    del someone.http.headers["X-Settings"]
    someone.join()
    assert someone.actions() == [("signup", "allow")] * 2


def test_a_database_may_choose_the_ids(app, person):
    someone, email = person(variant="serial"), new_address()
    assert someone.sign_up(email, FORGED).status_code == 403
    someone.join()
    someone.sign_up(email)
    assert someone.account is None
    someone.enter(app.code(email))
    assert (someone.account, someone.actions()) == (email, [("signup", "allow"), ("signup", "review")])


def test_a_username_is_guarded_as_an_address_is(app, person):
    (owner := person()).sign_up(email := new_address(), username=email)
    thief, path = person(), "/api/auth/sign-in/username"
    wrong = thief.call(path, username=email, password="wrong password")
    assert gist(thief.call(path, FORGED, username=email, password=PASSWORD)) == gist(wrong)
    assert thief.call(path, username=email, password=PASSWORD).json()["code"] == "SECOND_FACTOR_REQUIRED"
    assert app.decisions(visitor_id=thief.visit.visitor_id)[0]["linked_id"] == owner.user["id"]


def test_an_authenticator_passes_the_review_and_a_code_does_not_replace_it(app, person):
    email, phone = (owner := person()).join(), person()
    owner.log_in(email)
    backup_codes = owner.call("/api/auth/two-factor/enable", None, password=PASSWORD).json()["backupCodes"]
    assert owner.account == email
    assert phone.log_in(email).json()["twoFactorRedirect"]
    assert phone.submit(phone.resume_path).status_code == 401
    phone.call("/api/auth/two-factor/verify-backup-code", code=backup_codes[0])
    assert (phone.account, len(phone.device_ids()), app.mails(email)) == (email, 2, [])


def test_a_login_by_code_is_its_own_second_factor_but_can_be_blocked(app, person):
    for domain, is_let_in in (("example.com", True), ("no-login.example", False)):
        email, phone = person().join(domain), person()
        phone.call("/api/auth/email-otp/send-verification-otp", None, email=email, type="sign-in")
        phone.call("/api/auth/sign-in/email-otp", email=email, otp=app.mailed(email, r"OTP (\d+)"))
        assert (bool(phone.account), len(app.mails(email))) == (is_let_in, 1)


def come_back_from_another_site(someone, email):
    url = httpx.URL(someone.call("/api/auth/sign-in/social", None, provider="other", callbackURL="/next").json()["url"])
    back = someone.open(httpx.URL(url.params["redirect_uri"], params={"state": url.params["state"], "code": email}))
    assert (back.url.path, someone.account) == (someone.identify_path, None)
    return someone.submit(someone.resume_path)


def test_a_social_sign_up_and_login_are_decided_with_an_event(app, person):
    owner, phone, email = person(), person(), new_address()
    for each in (owner, phone, owner):
        each.leave()
        come_back_from_another_site(each, email)
    assert (owner.account, phone.account) == (email, None)
    assert phone.enter(app.code(email)).url.path == "/next"
    owner.leave()
    come_back_from_another_site(owner, new_address())
    assert (owner.account, owner.actions()) == (None, [("signup", "allow"), ("login", "allow"), ("signup", "review")])
    for _ in range(2):
        assert come_back_from_another_site(person(), "ann@blocked.example").status_code == 403


def test_a_changed_password_revokes_the_devices_and_ends_a_held_login(person):
    owner = person()
    owner.sign_up(email := new_address())
    (thief := person(variant="card")).log_in(email)
    change = {"newPassword": "another long password", "revokeOtherSessions": True}
    owner.call("/api/auth/change-password", None, currentPassword="wrong password", **change)
    assert len(owner.device_ids()) == 1
    owner.call("/api/auth/change-password", None, currentPassword=PASSWORD, **change)
    thief.submit("/card", None)
    assert (owner.account, owner.device_ids(), thief.account) == (email, [], None)


def test_an_apps_own_second_factor_takes_the_place_of_codes(app, person):
    (someone := person(variant="card")).join()
    url = someone.sign_up(email := new_address()).json()["url"]
    assert someone.open(url).text == f"signup of {email}"
    someone.call("/api/auth/sign-in/magic-link", None, email=email)
    someone.open(app.link(email))
    assert someone.submit(url, None).status_code == 401  # it has not been decided yet
    assert (someone.submit(someone.resume_path).text, someone.account) == (f"signup of {email}", None)
    assert (someone.submit(url, None).text, someone.account) == ("home", email)
    someone.http.headers["X-Plan"] = "free"
    assert someone.sign_up(new_address()).status_code == 403


def test_a_wrong_set_up_is_refused(app):
    script = """import { betterAuth } from "better-auth"; import { twoFactor } from "better-auth/plugins";
        import { tracio } from "tracio-agent/better-auth"; import { backend, options, site } from "./auth.js";
        const tries = [
            () => betterAuth({ ...options, plugins: [...options.plugins, twoFactor()] }).$context,
            () => tracio({ backend, ...site }),
            () => tracio({ backend, ...site, publicKey: "sk_1", secondFactor: "/card" }),
        ];
        for (const each of tries) try { await each() } catch (error) { console.log(error.message) }"""
    command = [program("node"), "--input-type=module", "--eval", script]
    printed = subprocess.run(
        command, cwd=app.directory, env=app.full_environment, capture_output=True, text=True
    ).stdout
    assert [words in printed for words in ("after twoFactor", "either sendCode", "starts with pk_")] == [True] * 3


def test_the_types_fit_better_auths(app):
    flags = "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"
    command = [program("node"), HERE / "node_modules/typescript/bin/tsc", *flags, "typed.mts"]
    assert subprocess.run(command, cwd=app.directory, capture_output=True, text=True).stdout == ""
