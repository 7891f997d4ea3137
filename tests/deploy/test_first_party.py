"""The recipes for Caddy and for a CDN, as they are shipped but for their names and ports."""

from pathlib import Path

import httpx
import pytest

from tests.harness import devices
from tests.harness.processes import Service, free_port, is_listening, program
from tests.harness.server import Tracio
from tests.harness.wire import Wire, request

pytestmark = pytest.mark.extended

ROOT = Path(__file__).parents[2]


class Proxy(Service):
    def __init__(self, directory, kind, server):
        super().__init__(directory / "log")
        self.port, self.environment = free_port(), {"HOME": str(directory)}
        self.arguments = [program("node"), ROOT / "tests/node/cdn.js", self.port, server.url]
        if kind == "caddy":
            shipped = (ROOT / "deploy/Caddyfile").read_text().replace("127.0.0.1:8080", f"127.0.0.1:{server.port}")
            ours = shipped.replace("www.example.com {", f"http://:{self.port} {{\nbind 127.0.0.1")
            (directory / "Caddyfile").write_text(f"{{\nadmin off\n}}\n{ours}")
            self.arguments = [program("caddy"), "run", "--config", directory / "Caddyfile"]

    def command(self):
        return self.arguments

    def is_ready(self):
        return is_listening(self.port)


@pytest.mark.parametrize(("kind", "header"), [("caddy", "X-Forwarded-For"), ("cdn", "X-Visitor-Address")])
def test_the_agent_the_cookie_and_the_real_address_get_through(start, tmp_path, kind, header):
    server = start(Tracio(tmp_path / "data", "--forwarded-header", header, workers=1))
    site = server.add_site()
    server.cli("site", "set", site.name, "--cookie-domain", "shop.test")
    server.restart()
    proxy = start(Proxy(tmp_path, kind, server))

    def identify(**headers):
        data = request(site, server.client(site).seal(devices.laptop()), {header: "100.64.6.6", **headers})
        with Wire(proxy.port, "127.0.0.9") as wire:
            return wire.send(data.replace(b"/v1/", b"/id/v1/", 1)).read()

    first = identify()
    assert server.event(site, first.json["event_id"])["ip_address"] == "127.0.0.9"
    again = identify(Cookie=f"session=1; {first.headers['set-cookie'].partition(';')[0]}").json
    assert (again["visitor_id"], again["match"]) == (first.json["visitor_id"], "token")
    through, direct = (
        httpx.get(f"{root}/v1/agent.js", headers={"Accept-Encoding": "identity"}, trust_env=False).text
        for root in (f"http://127.0.0.1:{proxy.port}/id", server.url)
    )
    assert through == direct
