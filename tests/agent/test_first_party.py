"""deploy/nginx.conf, as it is shipped but for its names, ports and paths."""

import re
import ssl
from pathlib import Path

import pytest

from tests.agent.calls import SLOW_TIMERS
from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.proxies import shipped_nginx
from tests.harness.wire import Wire, first_record_end, request

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def shop_site(server):
    site = server.add_site()
    server.cli("site", "set", site.name, "--cookie-domain", "shop.test")
    return site


@pytest.fixture(scope="module")
def nginx(server, shop_site, tmp_path_factory):
    directory = tmp_path_factory.mktemp("nginx")
    snippet = re.search("```html\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    snippet = snippet.replace("https://id.example.com", "/id").replace("PUBLIC_KEY", shop_site.public_key)
    (directory / "readme.html").write_text(f"<form>{snippet}<button>Send</button></form>")
    with shipped_nginx(directory, server.port) as running:
        running.certificate = directory / "certificate.pem"
        yield running


@pytest.fixture
def tab(chromium):
    with chromium.new_context(ignore_https_errors=True) as context:
        context.add_init_script(SLOW_TIMERS)
        yield context.new_page()


def test_the_cookie_carries_the_token_across_subdomains_until_forgotten(tab, nginx, shop_site):
    def get(host):
        tab.goto(f"https://{host}.shop.test:{nginx.port}/")
        return tab.evaluate("publicKey => (agent = Tracio.start({ publicKey })).get()", shop_site.public_key)

    first = get("www")
    assert [(cookie["domain"], cookie["httpOnly"]) for cookie in tab.context.cookies()] == [(".shop.test", True)]
    assert tab.evaluate("document.cookie") == ""
    tab.evaluate("localStorage.clear()")
    for host in ("www", "checkout"):
        result = get(host)
        assert (result["visitor_id"], result["match"]) == (first["visitor_id"], "token")
    assert tab.evaluate("agent.forget()") is True
    assert tab.context.cookies() == []
    result = get("checkout")
    assert (result["visitor_id"], result["match"]) == (first["visitor_id"], "hardware")


def test_the_readmes_snippet_sends_an_event_id(tab, nginx):
    tab.goto(f"https://www.shop.test:{nginx.port}/readme.html")
    tab.click("button")
    tab.wait_for_url(re.compile(r"\?event_id=\d{13}\.[\w-]+$"))


def test_the_address_and_streaming_survive_the_proxy(server, nginx, shop_site):
    body = server.client(shop_site).seal(devices.laptop())
    data = request(shop_site, body, {"X-Forwarded-For": "100.64.6.6"}).replace(b"/v1/", b"/id/v1/", 1)
    held = len(body) - first_record_end(body)
    with server.private_redis() as redis:

        def reads():
            return redis.info("commandstats").get("cmdstat_mget", {}).get("calls", 0)

        before = reads()
        with Wire(nginx.port, "127.0.0.9", ssl.create_default_context(cafile=nginx.certificate)) as wire:
            wire.send(data[:-held])
            assert eventually(lambda: reads() - before) == 1
            answer = wire.send(data[-held:]).read()
    assert server.event(shop_site, answer.json["event_id"])["ip_address"] == "127.0.0.9"
