"""Django's other ways into a session, and the kit's settings."""

import re

import pytest

from tests.kits.apps import Django
from tests.kits.people import FORGED, PASSWORD, gist, new_address
from tests.test_readme import ROOT, blocks


@pytest.fixture
def app(apps):
    return apps(Django)


def old_account(someone, **query):
    someone.http.get(f"/old/{(email := new_address())}/", params={"password": PASSWORD} | query)
    return email


def test_the_admins_login_sends_an_event_and_an_old_account_passes_a_code_first(app, person):
    email = old_account(staff := person())
    for page in ("/admin/login/", staff.reset_path):
        assert app.site.public_key in staff.open(page).text
    staff.log_in(email, path="/admin/login/", next="/admin/auth/")
    assert staff.open("/admin/").url.path == "/admin/login/"
    assert staff.enter(app.code(email)).url.path == "/admin/auth/"


def test_an_account_with_no_address_gets_its_code_from_staff(app, person):
    name = old_account(owner := person(), address="")
    assert "contact us for a code" in owner.log_in(name).text
    owner.enter(app.manage("tracio_code", name).stdout)
    assert owner.user


def test_a_code_that_could_not_be_sent_is_sent_at_the_next_try(app, person):
    email = person().join()
    phone = person(EMAIL_BACKEND="django.core.mail.backends.filebased.EmailBackend", EMAIL_FILE_PATH="/dev/null")
    assert "could not send" in phone.log_in(email).text
    del phone.http.headers["X-Settings"]
    assert "We have sent" in phone.submit("/tracio/code/", None, resend="").text
    assert app.code(email)


@pytest.mark.parametrize("way", ["link", "middleware"])
def test_a_login_with_no_form_waits_until_the_browser_is_identified(app, person, way):
    email, phone, forger = (owner := person()).join(), person(), person()
    for each in (owner, phone, forger):
        each.http.headers.update({"X-User": email} if way == "middleware" else {})
        assert each.open(f"/link/{email}/" if way == "link" else "/?by=link").url.path == each.identify_path
    assert owner.submit(owner.resume_path).url.query == b"by=link"
    assert forger.submit(forger.resume_path, FORGED).status_code == 403
    assert phone.submit(phone.resume_path).url.path == "/tracio/code/"
    assert phone.enter(app.code(email)).url.query == b"by=link"
    for each in (owner, phone, forger):
        each.http.headers.pop("X-User", None)
    assert [each.account for each in (owner, phone, forger)] == [email, email, None]


def test_a_login_that_the_view_takes_back_is_not_resumed(person):
    email = (owner := person()).join()
    owner.open(f"/link/{email}/?undo")
    owner.submit(owner.resume_path)
    assert owner.account is None


def test_a_login_after_a_reset_needs_no_second_mail(app, person):
    email, owner = person().join(), person()
    owner.ask_for_reset(email)
    owner.reset(app.link(email).replace("accounts/reset", "enter"), "another long password")
    owner.submit(owner.resume_path)
    assert (owner.account, len(app.mails(email)), len(owner.device_ids())) == (email, 1, 1)


def test_an_async_view_is_guarded_too(app, person):
    email, phone = person().join(), person()
    assert phone.log_in(email, event=FORGED, path="/async/").text == "wrong"
    assert phone.log_in(email, path="/async/").url.path == "/tracio/code/"
    phone.enter(app.code(email))
    assert phone.account == email


def test_an_api_gives_no_token_until_the_call_is_repeated_with_the_code(app, person):
    email, phone = person().join(), person()
    refused = phone.log_in(email, path="/token/")
    assert (refused.status_code, refused.json()["error"]["code"]) == (401, "second_factor_required")
    phone.enter(code := app.code(email))
    assert phone.account is None
    phone.http.headers["X-Tracio-Code"] = code
    assert [phone.log_in(email, path="/token/").json() for _ in range(2)] == [{"token": "secret"}] * 2
    assert person(TRACIO_EXEMPT="hooks.is_exempt").log_in(email, event=None, path="/token/").status_code == 200


def test_the_pair_is_removed_if_creating_the_account_fails(person):
    someone, email = person(), new_address()
    assert someone.sign_up(email, path="/failing/").status_code == 500
    person().join()  # who gets the same key from SQLite
    someone.sign_up(email)
    assert (someone.account, someone.actions()) == (email, [("signup", "allow")] * 2)


def test_a_form_that_hides_taken_names_still_does(person):
    taken, someone = person().join(), person()
    for event in (FORGED, ""):
        assert gist(someone.sign_up(taken, event, "/quiet/")) == gist(someone.sign_up(new_address(), event, "/quiet/"))


def test_a_projects_own_second_factor_takes_the_place_of_codes(app, person):
    first = (someone := person(TRACIO_SECOND_FACTOR="card", TRACIO_FACTS="hooks.facts")).join()
    email = new_address()
    assert someone.sign_up(email, plan="free").status_code == 403
    assert someone.sign_up(email, plan="pro").text == f"signup of {email}"
    someone.enter(app.manage("tracio_code", email).stdout)
    assert someone.account is None
    someone.submit("/card/", None, card="4242")
    assert (someone.account, app.mails(email)) == (email, [])
    assert person(TRACIO_SECOND_FACTOR="card").log_in(first).text == f"login of {first}"


def test_a_forwarded_address_counts_only_as_far_as_there_are_proxies(app, person):
    app.backend.call("/v4/lists", "POST", {"list": "block", "kind": "address", "value": "192.0.2.66"})
    for proxies, status in ((0, 200), (1, 200), (2, 403), (9, 200)):
        (someone := person(TRACIO_PROXIES=proxies)).http.headers["X-Forwarded-For"] = "192.0.2.66, 192.0.2.1"
        assert someone.ask_for_reset("ann@example.com", "").status_code == status


def test_a_wrong_set_up_is_named_and_the_migration_is_current(app):
    wrong = "INSTALLED_APPS.reverse(); MIDDLEWARE.reverse(); TRACIO_PUBLIC_KEY = 'sk_1'; del TRACIO_BACKEND"
    (app.directory / "wrong.py").write_text(
        f"from shop.settings import *; {wrong}; ROOT_URLCONF = 'wrong'; urlpatterns = []"
    )
    printed = app.manage("check", "--settings", "wrong").stderr
    assert [number for number in range(1, 8) if f"tracio.E00{number}" in printed] == [1, 2, 3, 4, 5]
    assert app.manage("makemigrations", "--check", "--dry-run").returncode == 0


def test_the_manual_shows_the_examples_settings_and_a_test_that_passes(app):
    settings, *_, test = blocks("docs/django.md", "python")
    settings = re.sub(r'"(\w+_KEY)"', r'os.environ["TRACIO_\1"]', settings)
    assert set(settings.splitlines()) <= set((ROOT / "examples/django/shop/settings.py").read_text().splitlines())
    (app.directory / "test_manual.py").write_text(test)
    assert "\nOK" in app.manage("test", "test_manual", "--settings", "shop.settings").stderr
