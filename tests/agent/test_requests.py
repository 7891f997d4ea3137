"""What the agent sends, and how it fails."""

import re
import socket
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest

from perf.browsers_kit.firefox import refusing_port
from tests.agent.calls import get
from tracio.signals import PROBES, SIGNALS, Asked, Tier


def test_a_call_is_one_request_with_no_preflight_and_no_third_party(page, server, any_site):
    requests = []
    devtools = page.context.new_cdp_session(page)  # Playwright's own events hide preflights
    devtools.on("Network.requestWillBeSent", lambda event: requests.append(event["request"]))
    devtools.send("Network.enable")
    assert "event_id" in get(page, any_site)
    sent = [(request["method"], request["url"]) for request in requests if "favicon" not in request["url"]]
    assert sent == [("POST", f"{server.url}/v1/identify?key={any_site.public_key}&probes=default")]


def test_each_tier_and_the_probes_travel_in_records_of_their_own(page, any_site):
    page.evaluate(
        """() => {
            window.records = [];
            const encrypt = crypto.subtle.encrypt.bind(crypto.subtle);
            crypto.subtle.encrypt = (cipher, key, text) => {
                records.push(JSON.parse(new TextDecoder().decode(text)));
                return encrypt(cipher, key, text);
            };
        }"""
    )
    get(page, any_site, linkedId="account", tags={"plan": "trial"})
    *tiers, probes = page.evaluate("records")
    expected = [{signal.name for signal in SIGNALS if signal.tier == tier} for tier in Tier]
    expected[-1] |= {"linked_id", "tags", "url"}
    assert [set(record) for record in tiers] == expected
    assert list(probes) == [probe.name for probe in PROBES if probe.asked is Asked.ALWAYS]


def test_the_linked_id_tags_and_url_reach_the_event(open_page, shop, server, any_site):
    short = get(open_page(f"{shop}?step=2#secret"), any_site, linkedId="zoë", tags={"plan": ["trial", 1]})
    event = server.event(any_site, short["event_id"])
    assert (event["linked_id"], event["tags"], event["url"]) == ("zoë", {"plan": ["trial", 1]}, f"{shop}?step=")

    long_url = f"{shop}?{'o' * 1000}={'&o=' * 2000}"
    assert server.event(any_site, get(open_page(long_url), any_site)["event_id"])["url"] == long_url[:2000]


def test_details_add_the_signals_probes_and_stage_times(page, any_site):
    plain, detailed = get(page, any_site), get(page, any_site, details=True)
    assert set(detailed) - set(plain) == {"signals", "probes", "timings"}
    assert list(detailed["timings"]) == ["decrypt", "normalize", "hash", "resolve", "serialize"]


def test_simultaneous_calls_share_one_token(page, site):
    results = page.evaluate(
        """(publicKey) => {
            const agent = Tracio.start({ publicKey });
            return Promise.all(Array.from({ length: 20 }, () => agent.get({ timeoutMs: 60000 })));
        }""",
        site.public_key,
    )
    assert [result["match"] for result in results] == ["new"] + ["token"] * 19


def test_an_outdated_server_key_is_fetched_again(pages, open_page, agent_url, server, site):
    script = httpx.get(agent_url).text
    key_id = httpx.get(f"{server.url}/v1/keys").json()["key_id"]
    outdated, replaced = re.subn(rf'("key_id": ?){key_id}\b', rf"\g<1>{key_id ^ 1}", script)
    assert replaced == 1
    page = open_page(pages.add_page(pages.add_file("/outdated.js", outdated, "text/javascript")))
    answers = []
    page.on("response", lambda response: answers.append((urlsplit(response.url).path, response.status)))
    assert get(page, site, endpoint=f"{server.url}/")["match"] == "new"
    from_server = [(path, status) for path, status in answers if path.startswith("/v1/")]
    assert from_server == [("/v1/identify", 409), ("/v1/keys", 200), ("/v1/identify", 200)]


def test_the_default_endpoint_keeps_the_scripts_path_prefix(pages, open_page, agent_url, any_site):
    script_url = pages.add_file("/shop/id/v1/agent.js", httpx.get(agent_url).text, "text/javascript")
    page = open_page(pages.add_page(f"{script_url}?v=2"))
    with page.expect_request(lambda request: request.method == "POST") as sent:
        result = get(page, any_site)
    assert sent.value.url.startswith(f"{pages.url}/shop/id/v1/identify?")
    # No proxy stands there, so the answer is some other server's error page.
    assert (result["error"], result["status"]) == ("network", 501)


def test_an_endpoint_that_refuses_connections_is_a_network_error(page, any_site):
    with refusing_port() as port:
        result = get(page, any_site, endpoint=f"http://127.0.0.1:{port}")
    assert (result["error"], result["status"]) == ("network", None)


def test_a_blocked_endpoint_is_a_network_error(pages, open_page, agent_url, any_site):
    page = open_page(pages.add_page(agent_url, headers={"Content-Security-Policy": "connect-src 'none'"}))
    assert get(page, any_site)["error"] == "network"


def test_an_endpoint_that_never_answers_is_a_timeout_and_the_request_is_abandoned(page, any_site):
    get(page, any_site)  # reads the slow sources, which could otherwise use up the time before the request
    with socket.create_server(("127.0.0.1", 0)) as silent, page.expect_event("requestfailed") as failed:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        result = get(page, any_site, endpoint, real_time=True, timeoutMs=1500)
    assert (failed.value.method, failed.value.failure) == ("POST", "net::ERR_ABORTED")
    assert (result["error"], result["status"]) == ("timeout", None)


def test_a_refusal_carries_the_servers_code_and_status(page):
    result = get(page, SimpleNamespace(public_key="unknown"))
    assert result == {"error": "public_api_key_not_found", "status": 403, "message": "no site has this public key"}


def test_an_insecure_page_is_told_so(open_page, shop, any_site):
    result = get(open_page(shop.replace("127.0.0.1", "shop.test")), any_site)
    assert result["error"] == "insecure_context"
    assert "HTTPS" in result["message"]


def test_bad_arguments_are_named(page, any_site):
    for name, value in [("linkedId", 7), ("timeoutMs", 0), ("timeoutMs", "5")]:
        result = get(page, any_site, **{name: value})
        assert (result["error"], result["message"].split()[0]) == ("invalid_argument", name), value
    assert get(page, SimpleNamespace(public_key=None))["message"].startswith("publicKey")
    assert get(page, any_site, endpoint=8080)["message"].startswith("endpoint")


@pytest.mark.parametrize("tag", ["a", 0, False, [1]])
def test_a_tag_that_is_no_object_is_wrapped(page, server, any_site, tag):
    for name in ("tag", "tags"):
        assert server.event(any_site, get(page, any_site, **{name: tag})["event_id"])["tags"] == {"tag": tag}


def test_fingerprints_options_work_and_an_unknown_one_is_named(page, server, any_site):
    warnings, blocked = [], f"{server.url}/blocked"
    page.on("console", lambda message: warnings.append(message.text) if message.type == "warning" else None)
    options = {"apiKey": any_site.public_key, "endpoints": [blocked, server.url], "region": "eu"}

    def lose_the_answer(route):
        route.fetch(url=route.request.url.replace("/blocked", ""))
        route.abort()

    page.route(f"{blocked}/**", lose_the_answer)
    result = page.evaluate("options => Tracio.start(options).get({ timeout: 30000, fields: [] })", options)
    assert server.event(any_site, result["event_id"])["replayed"] is False
    assert [text.split('"')[1] for text in warnings if text.startswith("tracio")] == ["region", "fields"]
    page.unroute_all()
    late = "options => Tracio.start(options).get({ timeout: 1 }).catch((error) => error.message)"
    assert page.evaluate(late, options) == "no answer within 1 ms"
