"""The visitors that the released code left in Redis, on a ring and on a cluster."""

import pytest

from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.records import lists_with
from tests.harness.stores import ClusterNode, form_cluster
from tests.harness.traffic import enrol
from tests.harness.wire import post
from tests.identity.test_resolver import FIREFOX, LAPTOP
from tests.releases.test_upgrade import released, upgrade
from tracio import ApiError

pytestmark = pytest.mark.extended

SLOWLY = {"tracio.migrations.m0006_visitors.KEYS_PER_CALL": 1, "tracio.processes.supervisor.sync.CONVERTING_S": 0}
AWAY = devices.behind(60_000)


@pytest.fixture(params=["ring", "cluster"])
def layout(request, start, new_redis, tmp_path_factory):
    if request.param == "ring":
        nodes = [new_redis(), new_redis()]
        return nodes, [f"--redis={name}={node.url}" for name, node in zip("ab", nodes, strict=True)]
    nodes = [start(ClusterNode(tmp_path_factory.mktemp("node"))) for _ in range(3)]
    form_cluster(nodes, [])
    return nodes, ["--redis-cluster", nodes[0].url]


def types_of(nodes):
    return {node.client.type(key) for node in nodes for key in node.stored("t[bm]:*")}


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_it_can_be_interrupted_and_every_visitor_is_then_as_it_was(start, tmp_path, layout, version):
    nodes, flags = layout
    server = start(released(tmp_path / "data", *flags, version=version))
    browsers = enrol(server.url, site := server.add_site(), 300, first=1)
    traveller, sent = server.client(site), []
    first = traveller.identify(LAPTOP)
    for number in range(6):  # a listing and counters that take two fields each
        server.client(site).identify(LAPTOP)
        moved = LAPTOP | {"timezone": f"Zone/{number % 3}", "screen_width": 1900 + number}
        for signals in (moved, LAPTOP):
            sent.append(traveller.seal(signals))
            post(server, site, sent[-1], devices.behind(1000 * number))
    last = traveller.identify(LAPTOP, headers=AWAY)
    last_ms = server.event(site, last.event_id)["timestamp"]
    server.stop()

    upgrade(server, *flags).with_constants(SLOWLY).start()
    assert (browsers[0].visit().visitor_id, browsers[0].visit().degraded) == (browsers[0].visitor_id, True)
    with pytest.raises(ApiError, match="503"):
        browsers[0].visit_privately()
    eventually(lambda: "converting Redis's keys" in server.log)
    server.kill()
    assert {b"string", b"zset"} <= types_of(nodes)

    server.environment.clear()
    server.start()
    eventually(lambda: not any(browser.visit().degraded for browser in browsers[:20]))
    assert types_of(nodes) == {b"string"}
    assert all(node.client.ttl(key) > 0 for node in nodes for key in node.stored("t[pbm]:*"))
    assert all(browser.visit_privately().visitor_id == browser.visitor_id for browser in browsers)
    for body in (sent[0], sent[-1]):
        assert server.event(site, post(server, site, body).json["event_id"])["replayed"]
    again = traveller.identify(LAPTOP, headers=AWAY)
    assert (again.first_seen_at, again.last_seen_at) == (first.first_seen_at, last_ms)
    assert server.event(site, again.event_id)["tracio"]["changed"] == []
    if version != "0.1.0":
        other = server.event(site, server.client(site).identify(FIREFOX, headers=AWAY).event_id)
        assert other["tracio"]["related"] == [{"visitor_id": first.visitor_id, "reason": "same_machine"}]

    traveller.identify(LAPTOP, headers=devices.behind(50_000))  # its listing can still be replaced
    assert server.client(site).identify(LAPTOP, headers=devices.behind(50_000)).visitor_id == first.visitor_id
    assert sum(len(lists_with(node.client, first.visitor_id)) for node in nodes) >= 8
    server.api(site, f"/v4/visitors/{first.visitor_id}", "DELETE")
    assert not any(lists_with(node.client, first.visitor_id) for node in nodes)
