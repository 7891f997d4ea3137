import json
import subprocess

import pytest

from tests.harness import devices
from tests.harness.processes import eventually, free_port
from tests.harness.records import ENTRY_BYTES, entry, unlisted
from tests.harness.server import TRACIO, Tracio, run_tracio
from tests.harness.traffic import Traffic, enrol
from tracio._core.redis.ring import Ring
from tracio.control.nodes import Nodes
from tracio.stores.redis.transfer import copy_keys


def flags_for(nodes):
    return [f"--redis={name}={node.url}" for name, node in nodes.items()]


def status(server):
    return json.loads(server.cli("ring", "status", "--json"))


def assert_all_known(browsers):
    """Without tokens first, since a token would restore a lost profile."""
    assert all(browser.visit_privately().visitor_id == browser.visitor_id for browser in browsers)
    assert all(browser.visit().last_seen_at for browser in browsers)


def assert_placed(nodes):
    ring = Ring(nodes)
    for name, node in nodes.items():
        assert {ring.owner(key) for key in node.stored()} == {name}
        assert all(node.client.ttl(key) > 80 * 86400 for key in node.stored())


@pytest.mark.extended
def test_adding_and_removing_nodes_under_load_changes_no_id_and_fails_no_request(start, new_redis, tmp_path):
    nodes = {name: new_redis() for name in "abc"}
    server = start(Tracio(tmp_path / "data", *flags_for(nodes)))
    site = server.add_site()
    browsers = enrol(server.url, site, 400)
    before, newcomer = {name: node.stored("tp:*") for name, node in nodes.items()}, new_redis()
    with Traffic(server.url, site, browsers) as traffic:
        server.cli("ring", "add", f"d={newcomer.url}", "--rate", 3000)
        moved = set().union(*(keys - nodes[name].stored() for name, keys in before.items()))
        assert 0.17 < len(moved) / 400 < 0.33
        assert moved <= newcomer.stored()
        server.cli("ring", "remove", "a", "--rate", 3000)
    assert list(traffic.outcomes) == ["same"]
    assert server.metrics()["tracio_degraded_total"] == 0
    assert nodes.pop("a").stored() == set()
    assert_placed(nodes | {"d": newcomer})
    assert_all_known(browsers)

    shown = status(server)["nodes"]
    assert [(node["name"], node["health"]) for node in shown] == [("b", "ok"), ("c", "ok"), ("d", "ok")]
    assert sum(node["share"] for node in shown) == pytest.approx(1)
    assert all(node["keys"] > 100 and node["memory_bytes"] > 0 for node in shown)

    server.restart()  # with the outdated list
    assert "out of date" in server.log
    assert_all_known(browsers[:50])
    fresh = Tracio(tmp_path / "fresh", server.flags[4])
    fresh.environment = {"TRACIO_SECRET_FILE": str(server.data_dir / "secret")}
    assert [node["name"] for node in status(start(fresh))["nodes"]] == ["b", "c", "d"]


@pytest.mark.extended
def test_a_setting_readdresses_a_node_but_never_brings_back_one_that_left(start, new_redis, tmp_path):
    left, kept, heir = new_redis(), new_redis(), new_redis()
    server = start(Tracio(tmp_path / "data", *flags_for({"a": left, "b": kept}), workers=1))
    server.cli("ring", "remove", "a")
    server.cli("ring", "add", f"a={heir.url}")
    server.flags[-1] = server.flags[-1].replace("127.0.0.1", "localhost")
    server.restart()
    assert [node["url"] for node in status(server)["nodes"]] == [heir.url, f"redis://localhost:{kept.port}"]


@pytest.mark.extended
@pytest.mark.parametrize("sequel", ["again", "cancel"])
def test_a_killed_move_can_be_finished_or_undone(start, new_redis, tmp_path, sequel):
    nodes = {"a": new_redis(), "b": new_redis()}
    server = start(Tracio(tmp_path / "data", f"--redis=a={nodes['a'].url}"))
    site = server.add_site()
    browsers, add = enrol(server.url, site, 200), ["ring", "add", f"b={nodes['b'].url}"]
    with subprocess.Popen(
        [*TRACIO, *add, "--rate=100", "--data-dir", server.data_dir], stderr=subprocess.PIPE
    ) as mover:
        next(line for line in mover.stderr if line.startswith(b"copying"))
        mover.kill()
    assert status(server)["change"] == "copy"
    assert "under way" in run_tracio("ring", "add", f"c={new_redis().url}", "--data-dir", server.data_dir).stderr
    with Traffic(server.url, site, browsers) as traffic:
        server.cli(*(add if sequel == "again" else ["ring", "cancel"]))
    assert (list(traffic.outcomes), status(server)["change"]) == (["same"], None)
    if sequel == "cancel":
        assert nodes.pop("b").stored() == set()
    assert_placed(nodes)
    assert_all_known(browsers)


def test_a_copy_keeps_newer_writes_and_can_be_repeated(new_redis, tmp_path):
    old, new = (Nodes(tmp_path).client(new_redis().url) for _ in range(2))
    seen = lambda ms: ms.to_bytes(6, "little")  # noqa: E731
    old.hset("tp:written", mapping={"i": "id", "e": "old", "t": seen(5)})
    new.hset("tp:written", mapping={"e": "new", "t": seen(6)})
    old.hset("tp:missed", mapping={"i": "id", "e": "new", "t": seen(6)})
    new.hset("tp:missed", mapping={"e": "old", "t": seen(5)})
    old.hset("tp:erased", mapping={"i": "id"})
    new.hset("tp:erased", "x", 1)
    old.set("tb:1", unlisted(5) + entry("one", 1) + entry("two", 2))
    new.set("tb:1", entry("two", 3))
    for _ in range(2):
        copy_keys(old.keys(), old, new)
        assert new.hgetall("tp:written") == new.hgetall("tp:missed") == {b"i": b"id", b"e": b"new", b"t": seen(6)}
        assert new.hkeys("tp:erased") == [b"x"]
        assert new.get("tb:1") == unlisted(5) + entry("one", 1) + entry("two", 3)


def test_a_site_with_its_own_ring_is_untouched_by_a_stalled_shared_one(start, new_redis, tmp_path):
    shared, own = new_redis(), new_redis()
    server = start(Tracio(tmp_path / "data", f"--redis=a={shared.url}"))
    vip, other = server.add_site("vip"), server.add_site()
    browsers, (neighbour,) = enrol(server.url, vip, 30), enrol(server.url, other, 1)
    server.cli("ring", "add", f"v={own.url}", "--site", "vip")
    assert (len(own.stored("tp:*")), len(shared.stored("tp:*"))) == (30, 1)
    shared.freeze()
    assert neighbour.visit().degraded
    assert not any(browser.visit().degraded for browser in browsers)
    assert_all_known([*browsers, *enrol(server.url, vip, 5, first=100)])
    assert [(node["site"], node["health"]) for node in status(server)["nodes"]] == [
        (None, "stalled"),
        ("vip", "ok"),
    ]
    shared.thaw()
    eventually(lambda: not neighbour.visit().degraded)
    server.cli("ring", "remove", "v")
    assert_all_known(browsers)


def test_profiles_move_off_the_private_redis_and_a_lost_node_can_be_given_up(start, new_redis, tmp_path):
    server, nodes = start(Tracio(tmp_path / "data")), {"a": new_redis(), "b": new_redis()}
    browsers = enrol(server.url, server.add_site(), 30)
    for name, node in nodes.items():
        server.cli("ring", "add", f"{name}={node.url}")
    joining = ["--data-dir", tmp_path / "second", "--secret-file", server.data_dir / "secret"]
    assert "ring remove local" in run_tracio("serve", *joining, "--port=0", "--admin-port=0", *flags_for(nodes)).stderr
    server.cli("ring", "remove", "local")
    assert_all_known(browsers)
    for arguments, complaint in [
        (["add", f"c=redis://localhost:{nodes['a'].port}"], "by another address"),
        (["add", f"c=redis://127.0.0.1:{free_port()}"], "cannot reach"),
        (["remove", "c"], "no node is named"),
    ]:
        assert complaint in run_tracio("ring", *arguments, "--data-dir", server.data_dir).stderr

    nodes["a"].kill()
    assert "--lost" in run_tracio("ring", "remove", "a", "--data-dir", server.data_dir).stderr
    server.cli("ring", "remove", "a", "--lost")
    eventually(lambda: not any(browser.visit().degraded for browser in browsers))
    assert all(browser.visit().visitor_id == browser.visitor_id for browser in browsers)
    assert len(nodes["b"].stored("tp:*")) == 30


@pytest.mark.extended
def test_one_popular_phone_makes_no_hot_shard(start, new_redis, tmp_path):
    nodes = {name: new_redis() for name in "abcd"}
    server = start(Tracio(tmp_path / "data", *flags_for(nodes)))
    client = server.client(server.add_site())
    for number in range(2000):
        client.forget()
        client.identify(devices.anyone(number), headers=devices.behind(number))
    sizes = [node.client.dbsize() for node in nodes.values()]
    assert max(sizes) <= 1.3 * sum(sizes) / len(sizes)
    assert max(node.client.strlen(key) for node in nodes.values() for key in node.stored("tb:*")) <= 32 * ENTRY_BYTES
