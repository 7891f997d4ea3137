"""Each way of installing tracio runs the main job, away from the checkout. `make test-packages` runs these."""

import os
import subprocess
import sys
import tarfile
import tomllib
import urllib.request
from pathlib import Path

import pytest
from conftest import ARCHIVE, ROOT
from playwright.sync_api import sync_playwright

from perf.browsers_kit.chromium import launch_options, visit
from perf.browsers_kit.pages import Pages
from tests.agent.calls import get
from tests.harness.ipdata import city, write_mmdb
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse, Redis
from tests.harness.traffic import enrol

NOBODY = 65534


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def add_a_place(server, root):
    """It takes libmaxminddb, and the tz database to judge a timezone."""
    path = server.data_dir / "given.mmdb"
    write_mmdb(root / path.relative_to("/"), {"100.64.0.0/10": city("NZ", "Nelson", -41.3, 173.3)}).chmod(0o644)
    server.cli("ipdata", "add", "location", path)


def identify_a_page(server, site):
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(**launch_options()) as browser,
        Pages() as pages,
        visit(browser, pages.add_page(f"{server.url}/v1/agent.js")) as page,
    ):
        result = get(page, site)
    answer = server.api(site, f"/v4/events/{result['event_id']}/decision", "POST", {"linked_id": "ann"})
    assert (answer["decision"], answer["visitor"]["id"]) == ("allow", result["visitor_id"])


def do_the_main_job(server, root=Path("/")):
    with server:
        site = server.add_site()
        (browser,) = enrol(server.url, site, 1)
        add_a_place(server, root)
        server.restart()
        result = browser.visit_privately()
        event = server.event(site, result.event_id)
        assert event["identification"]["visitor_id"] == browser.visitor_id
        assert event["browser_details"]["browser_name"] == "Chrome"
        assert event["ip_info"]["v4"]["geolocation"]["city_name"] == "Nelson"
        assert event["vpn_methods"]["timezone_mismatch"]
        identify_a_page(server, site)
        for url in (f"{server.url}/v1/agent.js", f"{server.url}/demo", server.admin_url):
            assert urllib.request.urlopen(url).read()
        assert "error" not in server.cli("doctor", *server.flags)
    assert '"level"' not in server.log


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The wheel is built from the sdist."""
    directory = tmp_path_factory.mktemp("dist")
    run("git", "clone", "--quiet", ROOT, directory / "clone")
    run(sys.executable, "-m", "build", "--outdir", directory, directory / "clone", stdout=subprocess.DEVNULL)
    return directory


@pytest.mark.parametrize("source", ["wheel", "wheel at the lower bounds", "git"])
def test_a_python_package(request, tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    python = tmp_path / "venv" / "bin" / "python"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    target = f"git+file://{ROOT}" if source == "git" else next(request.getfixturevalue("built").glob("*.whl"))
    run(python, "-m", "pip", "install", "--quiet", target, *(lower_bounds() if "lower" in source else []))
    do_the_main_job(Tracio(tmp_path / "data", program=[str(python.with_name("tracio"))]))


def lower_bounds():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return [dependency.replace(">=", "==") for dependency in dependencies]


@pytest.mark.parametrize("stores", ["embedded", "external"])
def test_the_binary_in_a_bare_debian_as_an_ordinary_user(root, start, tmp_path, stores):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(root / "opt", filter="tar")
    flags = []
    if stores == "external":
        redis, clickhouse = start(Redis(tmp_path / "redis")), start(ClickHouse(tmp_path / "clickhouse"))
        flags = ["--redis", f"a={redis.url}", "--clickhouse", clickhouse.url("binary")]
    (root / "data").mkdir(0o700)
    os.chown(root / "data", NOBODY, NOBODY)
    enter = f'mount -t proc proc {root}/proc && exec chroot --userspec={NOBODY}:{NOBODY} {root} /opt/tracio/tracio "$@"'
    server = Tracio(tmp_path / "data", *flags, program=["unshare", "--mount", "sh", "-c", enter, "sh"])
    server.data_dir = Path("/data")
    server.environment = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/"}
    do_the_main_job(server, root)
