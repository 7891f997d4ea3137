"""Redis moves while its name stays. A relay plays the name: new connections follow it, and open ones do not."""

import json

import pytest

from tests.harness.processes import eventually
from tests.harness.proxies import Relay
from tests.harness.server import Tracio
from tests.harness.stores import ClusterNode, form_cluster
from tests.harness.traffic import enrol
from tracio import ApiError
from tracio.stores.redis import leases

pytestmark = pytest.mark.extended


def await_recovery(server, site, browsers, node):
    """Both the workers and the supervisor, whose lease they need, must have found `node`."""
    eventually(
        lambda: not any(each.visit().degraded for each in browsers) and enrol(server.url, site, 1, 900), 9, ApiError
    )
    for _ in range(2):
        node.client.delete(leases.KEY)
        eventually(lambda: node.client.exists(leases.KEY))


def test_connections_that_a_failover_leaves_on_a_replica_find_the_new_primary(start, new_redis, tmp_path):
    old, new = (new_redis("--repl-diskless-sync-delay", 0) for _ in range(2))
    new.client.replicaof("127.0.0.1", old.port)
    name = start(Relay(old.port))
    server = start(Tracio(tmp_path / "data", "--redis", f"a=redis://127.0.0.1:{name.port}"))
    browsers = enrol(server.url, site := server.add_site(), 6)
    eventually(lambda: len(new.stored("tp:*")) == 6)

    new.client.replicaof("NO", "ONE")
    old.client.replicaof("127.0.0.1", new.port)
    eventually(lambda: "refuses writes" in server.log)
    name.target_port = new.port
    await_recovery(server, site, browsers, new)
    assert all(browser.visit_privately().visitor_id == browser.visitor_id for browser in browsers)
    server.api(site, f"/v4/visitors/{browsers[0].visitor_id}", "DELETE")
    assert "takes writes again" in server.log


@pytest.fixture
def new_cluster(start, tmp_path_factory):
    def new(size):
        nodes = [start(ClusterNode(tmp_path_factory.mktemp("node"))) for _ in range(size)]
        form_cluster(nodes, [])
        return nodes

    return new


def test_a_cluster_that_returns_at_new_addresses_is_found_by_its_seed(start, new_cluster, tmp_path):
    before, after = new_cluster(2), new_cluster(2)
    name = start(Relay(before[0].port))
    server = start(Tracio(tmp_path / "data", "--redis-cluster", f"redis://127.0.0.1:{name.port}", workers=1))
    browsers = enrol(server.url, site := server.add_site(), 6)
    for node in before:
        node.kill()
    eventually(lambda: browsers[0].visit().degraded)
    name.target_port = after[0].port
    await_recovery(server, site, browsers, after[after[0].cluster("KEYSLOT", leases.KEY) >= 8192])
    assert sum(len(node.stored("tp:*")) for node in after) == 7


def test_a_cluster_that_names_no_hosts_works_and_counts_no_errors(start, new_cluster, tmp_path):
    nodes = new_cluster(3)
    for node in nodes:
        node.client.config_set("cluster-preferred-endpoint-type", "unknown-endpoint")
    server = start(Tracio(tmp_path / "data", "--redis-cluster", nodes[0].url, workers=1))
    browsers = enrol(server.url, server.add_site(), 20)
    assert all(browser.visit_privately().visitor_id == browser.visitor_id for browser in browsers)
    assert [node["health"] for node in json.loads(server.cli("ring", "status", "--json"))["nodes"]] == ["ok"] * 3
    eventually(
        lambda: sum(node.client.info("errorstats").get("errorstat_MOVED", {}).get("count", 0) for node in nodes) > 8
    )
    assert server.metrics()["tracio_redis_errors_total"] == 0
    assert '"level"' not in server.log


def test_a_replica_that_has_copied_nothing_at_the_start_can_take_over(start, tmp_path, tmp_path_factory):
    """CLUSTER SLOTS leaves out a replica until its primary has heard that it holds something."""
    primary, replica = (start(ClusterNode(tmp_path_factory.mktemp("node"))) for _ in range(2))
    form_cluster([primary], [replica])
    server = start(Tracio(tmp_path / "data", "--redis-cluster", primary.url, workers=1))
    browsers = enrol(server.url, site := server.add_site(), 3)
    eventually(lambda: len(replica.stored("tp:*")) == 3)
    primary.kill()
    replica.cluster("FAILOVER", "TAKEOVER")
    await_recovery(server, site, browsers, replica)
    event_id = browsers[0].visit().event_id
    answer = eventually(lambda: server.api(site, f"/v4/events/{event_id}/decision", "POST", {}), 9, ApiError)
    assert answer["decision"] == "allow"
    eventually(lambda: server.api(site, f"/v4/visitors/{browsers[1].visitor_id}", "DELETE") or True, 9, ApiError)
    (erased,) = replica.stored(f"tp:*:{browsers[1].visitor_id}")
    assert replica.client.hkeys(erased) == [b"x"]
    assert enrol(server.url, server.add_site(), 1)
