"""Who may use the demo site, and where there is none."""

import re
from pathlib import Path

import httpx
import pytest

from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tracio.cli import main
from tracio.control.registry import Registry
from tracio.control.settings import load
from tracio.control.sites import DEMO_SITE
from tracio.processes.supervisor.bootstrap import bootstrap

DEPLOY = Path(__file__).parents[2] / "deploy"


def status_for(server, origin):
    key = re.search(r"/demo\?key=(\S+)", server.log)[1]
    headers = {"Origin": origin, "Host": "id.example.com"}
    return httpx.options(f"{server.url}/v1/identify?key={key}", headers=headers, trust_env=False).status_code


def test_the_demo_site_accepts_the_servers_pages_and_loopback_until_it_has_origins(start, tmp_path):
    server = start(Tracio(tmp_path / "data", "--public-url", "https://shop.example/id", workers=1))
    own = ["https://id.example.com", "https://shop.example", "http://localhost:3000", "http://app.localhost"]
    own += ["http://127.0.0.2:8080", "http://[::1]:8080"]
    others = ["https://other.example", "null", "http://localhost.other.example", "http://127.0.0.1.other.example"]
    others += ["https://id.example.com:8443", "http://notlocalhost"]
    assert {origin: status_for(server, origin) for origin in own} == dict.fromkeys(own, 204)
    assert {origin: status_for(server, origin) for origin in others} == dict.fromkeys(others, 403)
    assert "this server's pages and loopback" in server.cli("site", "list")
    assert main(["site", "set", DEMO_SITE, "--any-origin", "--data-dir", str(server.data_dir)]) == 1

    server.cli("site", "set", DEMO_SITE, "--origin", "other.example")
    eventually(lambda: status_for(server, "https://other.example") == 204)
    assert status_for(server, "http://localhost:3000") == 403


@pytest.mark.parametrize(("config", "sites"), [(None, [DEMO_SITE]), (str(DEPLOY / "tracio.toml"), [])])
def test_the_shipped_settings_make_no_demo_site(tmp_path, config, sites):
    registry = Registry(load({"data_dir": str(tmp_path)}, config, environ={}))
    assert [site.name for site in bootstrap(registry).sites] == sites
