"""The released code itself, before this release on one data directory and on shared stores."""

import json
import shlex
import subprocess

import httpx
import pytest
from playwright.sync_api import sync_playwright

from perf.browsers_kit.chromium import launch_options, visit
from perf.browsers_kit.pages import Pages
from tests.agent.calls import get
from tests.decisions.deciding import Decider
from tests.harness import devices
from tests.harness.disks import files_with
from tests.harness.processes import eventually, free_port
from tests.harness.releases import release_program, release_python
from tests.harness.server import Tracio
from tests.harness.stores import query_embedded
from tests.harness.traffic import enrol
from tests.harness.wire import post
from tests.test_readme import blocks, shell

pytestmark = pytest.mark.extended

RELEASE = "0.1.0"
PROBED = {**devices.in_full(devices.laptop(70)), "webdriver": True}
COUNTS = "SELECT count(), uniqExact(suffix), (SELECT sum(events) FROM {0}.events_daily) FROM {0}.events"


def released(data_dir, *flags, version=RELEASE):
    server = Tracio(data_dir, *flags, workers=1, program=release_program(version))
    assert subprocess.check_output([*server.program, "--version"], text=True) == f"tracio {version}\n"
    return server


def upgrade(server, *flags):
    """The same ports and data, under this release."""
    server.program, server.flags = Tracio(server.data_dir).program, [*server.flags[:4], *flags]
    server.begin_log("upgraded")  # the earlier release can log errors as it stops
    return server


@pytest.mark.parametrize("store", ["embedded", "server"])
def test_events_left_in_its_spool_join_those_in_its_tables(start, tmp_path, request, store):
    name = request.getfixturevalue("clickhouse").new_database() if store == "server" else ""
    flags = ["--clickhouse", request.getfixturevalue("clickhouse").url(name)] if store == "server" else []
    with released(tmp_path / "data", *flags) as server:
        site = server.add_site()
        browsers = enrol(server.url, site, 10)
        stored = server.event(site, browsers[0].visit().event_id)
    server.flags += ["--clickhouse", f"clickhouse://127.0.0.1:{free_port()}"]
    with server:
        spooled = [browser.visit() for browser in browsers * 10]
    assert {path.read_bytes()[4] for path in (server.data_dir / "spool").glob("*.batch")} == {1}

    back_up, check = blocks("docs/upgrading.md", "sh")
    shell(back_up.replace("tracio", shlex.join(server.program)), server, tmp_path)
    start(upgrade(server, *flags))
    assert "error" not in shell(f"{check.strip()} {shlex.join(flags)}", server)
    probed = server.client(site).identify(PROBED)
    assert server.event(site, probed.event_id)["tracio"]["probes"] == {"webdriver": True}
    assert server.event(site, stored["event_id"]) == stored
    page = server.api(site, f"/v4/events?limit=100&end={probed.first_seen_at - 1}")["events"]
    assert {
        event["event_id"]: (event["identification"]["visitor_id"], event["tracio"]["signals"]["timezone"])
        for event in page
    } == {
        result.event_id: (result.visitor_id, devices.laptop(number % 10)["timezone"])
        for number, result in enumerate(spooled)
    }
    returned = [browser.visit() for browser in browsers]
    assert [result.visitor_id for result in returned] == [browser.visitor_id for browser in browsers]
    assert all(server.event(site, result.event_id)["tracio"]["related"] == [] for result in returned)
    assert all(browser.visit_privately().visitor_id == browser.visitor_id for browser in browsers)
    server.stop()
    if store == "server":
        assert request.getfixturevalue("clickhouse").query(COUNTS.format(name)) == [(132,) * 3]
    else:
        assert query_embedded(server.data_dir, COUNTS.format("tracio")) == (132,) * 3


def writes(client):
    return client.info("persistence")["rdb_changes_since_last_save"]


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_shared_stores_are_converted_once_its_hosts_have_stopped_and_they_stay_out(
    start, tmp_path, clickhouse, new_redis, version
):
    node = new_redis()
    flags = "--redis", f"a={node.url}", "--clickhouse", clickhouse.url(clickhouse.new_database())
    old = start(released(tmp_path / "old", *flags, version=version))
    site = old.add_site()
    (kept,), client = enrol(old.url, site, 1), old.client(site)
    erased, token = client.identify(PROBED), client.seal(PROBED)
    old.api(site, f"/v4/visitors/{erased.visitor_id}", "DELETE")
    new = Tracio(tmp_path / "new", *flags, "--secret-file", old.data_dir / "secret", workers=1)
    with pytest.raises(RuntimeError, match="stop every host"):
        new.start()
    with pytest.raises(RuntimeError, match="stop it first"):
        Tracio(old.data_dir).cli("site", "add", "too-soon")
    assert (node.client.get("tracio:control")[:4], kept.visit().degraded) == (b"0001", False)

    old.freeze()  # the supervisor alone, as if its host were cut off
    node.client.hset("tracio:leases", mapping=dict.fromkeys(node.client.hkeys("tracio:leases"), "1 1"))
    with new:
        assert new.client(site).identify(devices.laptop(0), headers=devices.behind(0)).visitor_id == kept.visitor_id
        assert post(new, site, token).json["visitor_id"] != erased.visitor_id
    refused = node.client.info("errorstats").get("errorstat_WRONGTYPE", {"count": 0})["count"]
    old.thaw()
    eventually(lambda: node.client.info("errorstats").get("errorstat_WRONGTYPE", {"count": 0})["count"] > refused + 1)
    old.stop()
    assert not node.client.exists("tracio:erased", "tracio:journal")
    before = writes(node.client)
    with pytest.raises(RuntimeError, match="newer release"):
        old.start()
    with pytest.raises(RuntimeError, match="newer release"):
        old.cli("site", "add", "too-late")
    assert writes(node.client) == before

    start(upgrade(old, *flags))
    assert kept.visit().match == "token"
    assert '"level"' not in old.log.rpartition("newer release")[2]


def test_the_names_that_it_left_in_redis_go_and_what_they_served_stays(start, tmp_path):
    name = "ann-in-clear"
    backend = Decider(server := start(released(tmp_path / "data", version="0.2.0")), server.add_site())
    entry = backend.add_to_list("trust", "account", name)
    waiting, decided = backend.visit(linked_id=name), backend.visit()
    answer = backend.decide(decided, key="k", linked_id=name)
    server.stop()
    assert files_with(server.data_dir / "redis", name)
    upgrade(server).start()
    eventually(lambda: not files_with(server.data_dir / "redis", name))
    answer["account"] |= {"familiar": False, "known": False}
    assert backend.decide(decided, key="k", linked_id=name) == answer
    assert backend.decide(waiting, linked_id=name)["reasons"][0]["code"] == "trusted_account"
    assert backend.call("/v4/lists")["entries"] == [entry]
    assert '"error"' not in server.log


def test_its_client_keeps_its_visitor_through_the_upgrade(start, tmp_path):
    script = """import json, sys, tracio
client = tracio.Client(*sys.argv[1:])
for line in sys.stdin:
    result = client.identify(json.loads(line))
    print(tracio.__version__, result.match, result.visitor_id, flush=True)"""
    server = start(released(tmp_path / "data"))
    command = [*release_python(RELEASE), "-c", script, server.url, server.add_site().public_key]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:

        def identify():
            print(json.dumps(PROBED), file=client.stdin, flush=True)
            return client.stdout.readline().split()

        version, match, visitor_id = identify()
        assert (version, match) == (RELEASE, "new")
        upgrade(server).restart()
        assert identify() == [RELEASE, "token", visitor_id]


def test_its_cached_agent_and_then_this_one_keep_a_browsers_visitor(start, tmp_path):
    server, pages = start(released(tmp_path / "data")), start(Pages())
    site = server.add_site()
    cached = pages.add_file("/cached.js", httpx.get(f"{server.url}/v1/agent.js").text, "text/javascript")
    browser = start(start(sync_playwright()).chromium.launch(**launch_options()))
    page = start(visit(browser, pages.add_page(cached)))
    first = get(page, site, server.url)
    upgrade(server).restart()
    later = [get(page, site, server.url)]
    page.goto(pages.add_page(f"{server.url}/v1/agent.js"))
    later.append(get(page, site))
    assert [(each["match"], each["visitor_id"]) for each in later] == [("token", first["visitor_id"])] * 2
    events = [server.event(site, each["event_id"])["tracio"] for each in (first, *later)]
    assert [(event["changed"], "probes" in event) for event in events] == [([], False), ([], False), ([], True)]
