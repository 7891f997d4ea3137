"""allauth's other ways into a session."""

import re
import time
from base64 import b32decode

import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from tests.kits.apps import Allauth
from tests.kits.people import FORGED, FRESH, PASSWORD, gist, new_address

HIDING = {"ACCOUNT_EMAIL_VERIFICATION": "mandatory"}


@pytest.fixture
def app(apps):
    return apps(Allauth)


def test_its_pages_send_an_event_with_no_tag_of_the_projects(app, person):
    for page in ("login", "signup", "password/reset", "login/code"):
        assert app.site.public_key in person().open(f"/accounts/{page}/").text


@pytest.mark.parametrize("event", [FRESH, "", FORGED], ids=["allow", "review", "block"])
def test_a_taken_address_and_a_free_one_get_the_same_answer(app, person, event):
    taken, free, answers = person().join(), new_address(), []
    for email in (taken, free):
        someone = person(**HIDING)
        page = gist(someone.sign_up(email, event), email)
        call = someone.call(
            "/api/app/v1/auth/signup", event, email=email if email == taken else new_address(), password=PASSWORD
        )
        answers.append((page, gist(call)))
    assert answers[0] == answers[1]
    assert "already exists" in app.mails(taken)[0]
    assert ("could not create your account" in app.mails(free)[0]) == (event == FORGED)


def test_confirming_the_address_does_not_pass_a_sign_ups_review(app, person):
    (abuser := person(TRACIO_SECOND_FACTOR="card", **HIDING)).sign_up(email := new_address(), "")
    assert abuser.submit(app.link(email)).text == f"signup of {email}"
    assert abuser.account is None


def test_a_login_by_code_is_its_own_second_factor_but_can_be_blocked(app, person):
    for domain, is_let_in in (("example.com", True), ("no-login.example", False)):
        email, phone = person().join(domain), person()
        page = phone.submit("/accounts/login/code/", email=email)
        phone.submit(page.url, code=app.mailed(email, r"\n([A-Z0-9-]{6,14})\n"))
        assert (bool(phone.account), len(app.mails(email))) == (is_let_in, 1)
    assert "Successfully" not in phone.open("/accounts/login/").text


def test_a_login_after_a_reset_needs_no_second_mail(app, person):
    email, owner = person().join(), person(ACCOUNT_LOGIN_ON_PASSWORD_RESET=True)
    owner.ask_for_reset(email)
    owner.reset(app.link(email), "another long password")
    owner.submit(owner.resume_path)
    assert (owner.account, len(app.mails(email))) == (email, 1)


def test_an_authenticator_passes_the_review_and_a_code_does_not_replace_it(app, person):
    email, phone = (owner := person()).join(), person()
    owner.log_in(email)
    owner.submit("/accounts/reauthenticate/", None, password=PASSWORD)
    secret = re.search(r'"([A-Z2-7]{32,})"', owner.open(path := "/accounts/2fa/totp/activate/").text)[1]
    totp = TOTP(b32decode(secret), 6, SHA1(), 30)
    owner.submit(path, None, code=totp.generate(time.time()).decode())
    page = phone.log_in(email)
    phone.enter(app.manage("tracio_code", email.partition("@")[0]).stdout)
    assert phone.account is None
    phone.submit(page.url, code=totp.generate(time.time() + 30).decode())
    assert (phone.account, len(phone.device_ids()), app.mails(email)) == (email, 2, [])


def come_back_from_another_site(someone, email):
    page = someone.submit("/accounts/dummy/login/", None)
    back = someone.submit(page.url, None, id=re.search(r"\d+", email)[0], email=email, email_verified="on")
    assert (back.url.path, someone.account) == (someone.identify_path, None)
    return someone.submit(someone.resume_path)


def test_a_social_sign_up_and_login_are_decided_with_an_event(app, person):
    owner, thief, email = person(), person(), new_address()
    for each in (owner, thief, owner):
        each.leave()
        come_back_from_another_site(each, email)
    assert (owner.account, thief.account) == (email, None)
    owner.leave()
    come_back_from_another_site(owner, new_address())
    assert (owner.account, owner.actions()) == (None, [("signup", "allow"), ("login", "allow"), ("signup", "review")])
    for _ in range(2):
        assert come_back_from_another_site(thief, "person0@blocked.example").status_code == 403


def test_a_released_login_has_its_message_and_is_among_the_accounts_sessions(app, person):
    email, phone = person().join(), person()
    phone.log_in(email, next="/accounts/sessions/")
    assert "Successfully" not in phone.open("/accounts/login/").text
    page = phone.enter(app.code(email)).text
    assert "Successfully signed in" in page and "Current" in page


@pytest.mark.parametrize("client", ["browser", "app"])
def test_the_api_gives_no_session_until_the_call_is_repeated_with_the_code(app, person, client):
    email, phone, path = person().join(), person(), f"/api/{client}/v1/auth/login"
    wrong = gist(phone.call(path, email=email, password="wrong password"))
    assert gist(phone.call(path, FORGED, email=email, password=PASSWORD)) == wrong
    held = phone.call(path, email=email, password=PASSWORD)
    assert (held.status_code, list(held.json()), phone.account) == (401, ["error"], None)
    passed = phone.call(path, headers={"X-Tracio-Code": app.code(email)}, email=email, password=PASSWORD)
    assert passed.json()["meta"]["is_authenticated"]
    assert phone.call(f"/api/{client}/v1/auth/password/request", FORGED, email=email).status_code == 403
