"""The probes in real browsers, driven and not. `make risk` has many more."""

import base64
from functools import partial

import pytest

from perf.risk_kit import subjects
from perf.risk_kit.trial import codes, run_trial
from tests.agent.calls import get
from tests.harness.processes import eventually
from tracio import ApiError
from tracio.signals import PROBES, Asked

CHROME = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36"
# Ways to make navigator.webdriver false. `wrap` keeps the getter's name, its source and its errors.
PRELUDE = """const prototype = Navigator.prototype, own = Object.getOwnPropertyDescriptor(prototype, "webdriver").get;
    const wrap = (traps) => new Proxy(own, { apply: (...call) => (Reflect.apply(...call), false), ...traps });
    const replace = (get) => {
        const print = Function.prototype.toString;
        Function.prototype.toString = function () { return print.call(this === get ? own : this); };
        Object.defineProperty(prototype, "webdriver", { get });
    };"""
DISGUISES = {
    "on the object": "Object.defineProperty(navigator, 'webdriver', { get: () => false })",
    "deleted": "delete prototype.webdriver",
    "a getter that prints as native": "replace(() => false)",
    "a getter that also throws as native": "replace({ get() { return own.call(this) && false; } }.get)",
    "a proxy": "replace(wrap())",
    "a proxy that refuses cycles": "replace(wrap({ setPrototypeOf: () => false }))",
}


def event_of(server, site, result):
    return eventually(partial(server.event, site, result["event_id"]), tolerate=ApiError)


def probes(page, site):
    return get(page, site, details=True)["probes"]


@pytest.fixture(scope="module")
def deep_site(server):
    site = server.add_site()
    server.cli("site", "set", site.name, "--deep-probes")
    server.cli("site", "seal-key", site.name)
    return site


def test_chromium_that_nothing_drives_is_cleared(server, any_site, deep_site):
    for event in run_trial(subjects.chromium(), server, [any_site, deep_site]).events:
        assert (event["bot"], event["tampering"]) == ("not_detected", False), event["tracio"]
        assert set(codes(event)) <= {"address_burst", "network_burst"}


def test_headless_chromium_is_caught_with_its_user_agent_and_webdriver_hidden(server, any_site):
    disguised = subjects.chromium(
        "--headless", "--disable-blink-features=AutomationControlled", f"--user-agent={CHROME}"
    )
    [event] = run_trial(disguised, server, [any_site]).events
    assert (event["bot"], event["bot_type"]) == ("bad", "headless_browser")


def test_a_driven_browser_is_a_bot_and_is_not_told(page, server, any_site):
    result = get(page, any_site)
    assert not {"suspect_score", "risk", "tampering", "bot", "sealed_result"} & set(result)
    event = event_of(server, any_site, result)
    assert (event["bot"], event["bot_type"], "developer_tools" in event) == ("bad", "webdriver", False)


@pytest.mark.parametrize("disguise", DISGUISES)
def test_hiding_webdriver_shows(disguise, page, any_site):
    page.evaluate(f"() => {{ {PRELUDE}; {DISGUISES[disguise]}; }}")
    found = probes(page, any_site)
    assert (found["patched_webdriver"], bool(found["webdriver"])) == (True, False)


def test_a_pages_usual_libraries_are_not_taken_for_a_disguise(page, deep_site):
    page.evaluate(
        """() => {
            const print = Function.prototype.toString;
            Function.prototype.toString = function () { return print.call(this); };
            const create = document.createElement;
            document.createElement = (...names) => create.apply(document, names);
            window.aLibrarysOwnLongNameForArray = Array;
            window.logged = [];
            console.debug = (error) => logged.push(error.stack);
            Error.prepareStackTrace = window.format = () => "the page's own";
        }"""
    )
    found = probes(page, deep_site)
    assert [found[name] for name in ("patched_webdriver", "patched_details", "patched_frames", "driver_globals")] == [
        False
    ] * 4
    assert page.evaluate("[logged, Error.prepareStackTrace === format, document.querySelector('div')]") == [
        [],
        True,
        None,
    ]


def test_the_first_call_is_judged_with_deep_probes_and_later_ones_are_one_request(page, shop, server, deep_site):
    statuses = []
    page.on("response", lambda response: "/v1/identify" in response.url and statuses.append(response.status))
    page.evaluate("() => { Object.defineProperty(navigator, 'platform', { value: 'Win32' }); }")
    first = get(page, deep_site, details=True)
    assert sorted(first["probes"]) == sorted(probe.name for probe in PROBES if probe.asked is not Asked.WATCHING)
    assert {"worker_mismatch", "developer_tools"} <= set(codes(event_of(server, deep_site, first)))
    assert base64.b64decode(first["sealed_result"])[:4] == bytes.fromhex("9e85dced")
    page.goto(shop)
    assert probes(page, deep_site)["worker_system"] is False
    assert statuses == [202, 200, 200]


def test_a_browser_stops_the_deep_probes_within_an_hour(page, shop, deep_site, any_site):
    get(page, deep_site)
    get(page, any_site)
    page.evaluate(  # as if this site had asked for them too, and turned them off since
        """([deep, plain]) => {
            const { deepAskedAt } = JSON.parse(localStorage[deep]);
            localStorage[plain] = JSON.stringify({ ...JSON.parse(localStorage[plain]), deepAskedAt });
        }""",
        [f"tracio:{site.public_key}" for site in (deep_site, any_site)],
    )
    assert "deep_probes" in probes(page, any_site)
    page.evaluate("() => { const now = Date.now; Date.now = () => now() + 3600_000; }")
    assert "deep_probes" not in probes(page, any_site)


@pytest.mark.parametrize("more", ["", "; require-trusted-types-for 'script'"])
def test_deep_probes_that_a_policy_forbids_are_unknown(more, open_page, pages, agent_url, server, deep_site):
    policy = f"default-src 'none'; script-src {server.url}; connect-src {server.url}{more}"
    page = open_page(pages.add_page(agent_url, headers={"Content-Security-Policy": policy}))
    event = event_of(server, deep_site, get(page, deep_site))
    assert not {"worker_system", "worker_details"} & set(event["tracio"]["probes"])
    assert ("unverified_client" in codes(event), page.page_errors()) == (False, [])


def test_firefox_shows_its_private_windows_and_its_protection(firefox, shop, server, deep_site):
    def visit():
        firefox.goto(shop)
        return event_of(server, deep_site, get(firefox, deep_site))

    plain = visit()
    with firefox.private_window():
        private = visit()
    with firefox.resisting_fingerprinting():
        resisting = visit()
    assert (plain["incognito"], private["incognito"]) == (False, True)
    assert (plain["privacy_settings"], resisting["privacy_settings"]) == (False, True)
    assert not any(event["tampering"] or "unverified_client" in codes(event) for event in (plain, private, resisting))


def test_webkit_is_complete_and_untampered(webkit, shop, server, deep_site):
    webkit.goto(shop)
    event = event_of(server, deep_site, get(webkit, deep_site))
    assert event["tracio"]["probes"]["webkit"]
    assert not {"unverified_client", "engine_mismatch", "patched_browser", "hidden_automation"} & set(codes(event))
