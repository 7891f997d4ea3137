import contextlib
import json

import pytest

from tests.harness.processes import eventually
from tests.harness.server import Tracio, run_tracio
from tests.harness.stores import ClusterNode, form_cluster
from tests.harness.traffic import Traffic, enrol
from tracio import ApiError

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    """Three primaries, then a replica of each."""
    with contextlib.ExitStack() as stack:
        nodes = [stack.enter_context(ClusterNode(tmp_path_factory.mktemp("node"))) for _ in range(6)]
        form_cluster(nodes[:3], nodes[3:])
        yield nodes


@pytest.fixture(scope="module")
def server(nodes, tmp_path_factory):
    with Tracio(tmp_path_factory.mktemp("server") / "data", "--redis-cluster", nodes[0].url) as running:
        yield running


def errors(node, kind):
    return node.client.info("errorstats").get(f"errorstat_{kind}", {}).get("count", 0)


def redirected(nodes):
    """Without SET, which each health check sends to every node."""
    counts = (node.client.info("commandstats").items() for node in nodes)
    return sum(each["rejected_calls"] for named in counts for name, each in named if name != "cmdstat_set")


def test_keys_go_straight_to_their_slots(server, site, nodes):
    browsers = enrol(server.url, site, 60)
    before = redirected(nodes[:3])
    assert all(browser.visit_privately().visitor_id == browser.visitor_id for browser in browsers)
    assert redirected(nodes[:3]) == before
    assert all(node.stored("tp:*") for node in nodes[:3])
    shown = json.loads(server.cli("ring", "status", "--json"))["nodes"]
    assert [(round(node["share"], 2), node["health"]) for node in shown] == [(0.33, "ok")] * 3
    assert "redis-cli --cluster" in run_tracio("ring", "remove", "x", "--data-dir", server.data_dir).stderr


def test_resharding_under_load_follows_ask_and_moved(server, site, nodes):
    browsers, (source, target) = enrol(server.url, site, 60), nodes[1:3]
    slots = {source.cluster("KEYSLOT", key) for key in source.stored()}
    with Traffic(server.url, site, browsers) as traffic:
        for slot in slots:
            target.cluster("SETSLOT", slot, "IMPORTING", source.id)
            source.cluster("SETSLOT", slot, "MIGRATING", target.id)
            if keys := source.cluster("GETKEYSINSLOT", slot, 100):
                source.client.migrate("127.0.0.1", target.port, keys, 0, 5000)
        eventually(lambda: errors(source, "ASK") > 50)
        for slot in slots:
            for node in (target, source):
                node.cluster("SETSLOT", slot, "NODE", target.id)
        visits = traffic.outcomes.total()
        eventually(lambda: traffic.outcomes.total() > visits + 100)
    assert list(traffic.outcomes) == ["same"]
    assert server.metrics()["tracio_degraded_total"] == 0


def test_the_seed_dying_under_load_changes_no_id_and_needs_no_restart(server, site, nodes):
    browsers = enrol(server.url, site, 60)
    eventually(lambda: nodes[3].client.dbsize() == nodes[0].client.dbsize())
    with Traffic(server.url, site, list(browsers)) as traffic:
        nodes[0].kill()
        eventually(lambda: nodes[3].client.info()["role"] == "master")
        eventually(
            lambda: all(not b.visit().degraded for b in browsers) and enrol(server.url, site, 5, 900), 30, ApiError
        )
    assert all(outcome == "same" or outcome.startswith("503") for outcome in traffic.outcomes)
    assert all(browser.visit_privately().visitor_id == browser.visitor_id for browser in browsers)
    assert enrol(server.url, server.add_site(), 1)
    server.restart()
    assert not browsers[0].visit().degraded
