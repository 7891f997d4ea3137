import json
import re

import httpx
import pytest

from tests.harness.processes import eventually
from tests.harness.server import Tracio, run_tracio
from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import Backend
from tracio.processes.admin.dashboard.forms import local_path, packed
from tracio.processes.admin.dashboard.routes import ROUTES

HTML = {"Accept": "text/html"}
FORMS = [path for path, methods in ROUTES.items() if "POST" in methods and path not in ("/login", "/logout")]
BLOCK = {"action": "block", "account": packed("ann"), "confirmed": "yes"}


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    """The sign-in proxy is 127.0.0.2. The proxy of the public port, 127.0.0.1, is not one."""
    flags = "--sign-in-header", "X-Forwarded-Email", "--sign-in-proxy", "127.0.0.2"
    with Tracio(tmp_path_factory.mktemp("proxied") / "data", *flags, workers=1) as running:
        yield running


def through_proxy(server, *names, address="127.0.0.2"):
    headers = [("X-Forwarded-Email", name) for name in names]
    return Analyst(server, headers=headers, transport=httpx.HTTPTransport(local_address=address))


def test_signing_out_ends_that_session_and_no_other(server, site):
    with Analyst(server, site.secret_key) as leaving, Analyst(server, site.secret_key) as staying:
        cookies = dict(leaving.cookies)
        leaving.post("/logout")
        assert httpx.get(f"{server.admin_url}/health", cookies=cookies).status_code == 303
        assert "Redis ring" in staying.text("/health")


@pytest.mark.parametrize("elsewhere", ["//a.test", "/\\a.test", "https://a.test", "/\t/a.test", "a.test", ""])
def test_signing_in_leads_to_no_other_site(elsewhere):
    assert local_path(elsewhere) == "/"


def test_a_browser_gets_pages_where_a_program_gets_json(server):
    for path, status in (("/login", 200), ("/nowhere", 404), ("/logout", 405)):
        answer = httpx.get(server.admin_url + path, headers=HTML)
        assert (answer.status_code, answer.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert httpx.get(f"{server.admin_url}/v4/nowhere", headers=HTML).json()["error"]["code"] == "not_found"


def test_a_form_needs_its_own_pages_token_and_origin(server):
    backend = Backend(server)
    with Analyst(server, backend.site.secret_key) as analyst, Analyst(server, backend.site.secret_key) as other:
        for path in FORMS:
            for token in ("", "é", other.token()):
                assert analyst.post(path, data={**BLOCK, "token": token}).status_code == 403
        for headers in ({"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
            for path in (*FORMS, "/logout", "/login"):
                form = {**BLOCK, "token": analyst.token(), "key": backend.site.secret_key}
                assert analyst.post(path, data=form, headers=headers).status_code == 403
        assert backend.call("/v4/lists")["entries"] == []
        analyst.headers["Origin"] = server.admin_url
        analyst.submit("/actions", **BLOCK).raise_for_status()
        assert len(backend.call("/v4/lists")["entries"]) == 1


def test_a_read_only_key_sees_no_action_and_is_refused(server):
    backend = Backend(server)
    visit = backend.pair(1, "ann")
    key = json.loads(server.cli("site", "add-key", backend.site.name, "--read-only", "--json"))["secret_key"]
    with Analyst(server, key) as viewer:
        pages = ("/account?linked_id=ann", "/connections?linked_id=ann", "/rules", "/lists", "/reviews")
        for path in (*pages, f"/visitors/{visit.visitor_id}", f"/events/{visit.event_id}"):
            assert 'name="token"' not in viewer.get(path).raise_for_status().text
        for path in FORMS:
            assert viewer.post(path, data=BLOCK).json()["error"]["code"] == "feature_not_enabled"


def test_a_proxy_signs_each_person_in_with_their_role_on_each_site(proxied, start):
    shop, bank = Backend(proxied), Backend(proxied)
    proxied.cli("site", "grant", shop.site.name, "Ann@Example.com", "analyst")
    proxied.cli("site", "grant", bank.site.name, "ann@example.com", "viewer")
    ann = start(through_proxy(proxied, "ANN@example.com"))
    token = ann.token()
    ann.submit("/actions", **BLOCK, note="a ring").raise_for_status()
    assert shop.call("/v4/lists")["entries"][0]["author"] == "ann@example.com"
    assert "ann@example.com block ann a ring" in ann.text("/audit-log")
    assert bank.site.public_key in ann.text("/site", id=bank.site_id)
    assert ann.post("/actions", data={**BLOCK, "token": token}).status_code == 403
    assert bank.site.public_key in ann.text("/site", id=Backend(proxied).site_id)
    assert ann.get("/v4/events").status_code == 403
    for backend in (shop, bank):
        proxied.cli("site", "revoke", backend.site.name, "ann@example.com")
    eventually(lambda: "have no role on any site" in ann.text("/"))
    assert "Redis ring" in start(Analyst(proxied, shop.site.secret_key)).text("/health")


def test_the_header_counts_only_once_and_only_from_its_own_proxy(proxied, server, start):
    for each in (proxied, server):
        each.cli("site", "grant", Backend(each).site.name, "bob", "analyst")
    assert "Redis ring" in start(through_proxy(proxied, "bob")).text("/health")
    strangers = [
        through_proxy(proxied, "bob", address="127.0.0.1"),
        through_proxy(proxied, "bob", "eve"),
        through_proxy(proxied),
        through_proxy(server, "bob"),
    ]
    assert all("Sign in" in start(each).text("/health") for each in strangers)


@pytest.mark.slow
def test_the_header_without_its_proxy_is_refused_at_start(tmp_path):
    done = run_tracio("serve", "--data-dir", tmp_path, "--sign-in-header", "X-Forwarded-Email")
    assert done.returncode == 1 and "sign_in_proxy" in done.stderr


def test_the_link_printed_at_start_shows_the_demo_site_and_changes_nothing(server):
    link = re.search(r"its visits +(\S+)", server.log)[1]
    with Analyst(server) as newcomer:
        assert "run out" in newcomer.get(link[:-1] + "x").text
        newcomer.cookies["tracio_session"] = link.partition("ticket=")[2]
        assert "Sign in" in newcomer.text("/health")
        newcomer.cookies.clear()
        assert "<bdi>tracio-demo</bdi>" in newcomer.get(link).text
        assert newcomer.post("/actions", data=BLOCK).json()["error"]["code"] == "feature_not_enabled"


def test_behind_a_proxy_a_viewer_sees_a_review_and_only_an_analyst_settles_it(proxied, start):
    shop = Backend(proxied)
    for person, role in (("vi@example.com", "viewer"), ("an@example.com", "analyst")):
        proxied.cli("site", "grant", shop.site.name, person, role)
    viewer, analyst = (start(through_proxy(proxied, f"{name}@example.com")) for name in ("vi", "an"))
    form = {"event_id": shop.call("/v4/decisions", "POST", {"linked_id": "ann"})["decision_id"], "verdict": "fraud"}
    assert "Waiting: 1" in viewer.text("/reviews") and 'name="verdict"' not in viewer.get("/reviews").text
    assert viewer.post("/reviews", data={**form, "token": analyst.token()}).status_code == 403
    analyst.submit("/reviews", **form).raise_for_status()
    assert "fraud an@example.com" in viewer.text("/reviews", show="closed")
