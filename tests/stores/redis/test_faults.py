"""What a failing Redis node does to visits, and how they recover."""

from pathlib import Path

import pytest
import redis

from tests.harness import devices
from tests.harness.faults import dead, loading, out_of_memory, read_only, stalled
from tests.harness.processes import eventually, free_port
from tests.harness.proxies import make_certificate
from tests.harness.server import Tracio
from tests.harness.stores import Redis
from tests.harness.traffic import enrol
from tests.harness.wire import Wire, exchange, post, request
from tracio import ApiError
from tracio._core.base import limits
from tracio.stores.journal import stream


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis"), "--appendonly", "yes") as running:
        yield running


@pytest.fixture(scope="module")
def server(node, tmp_path_factory):
    with Tracio(tmp_path_factory.mktemp("server") / "data", "--redis", f"a={node.url}", workers=1) as running:
        yield running


@pytest.mark.parametrize("fault", [dead, stalled, loading, read_only, out_of_memory])
def test_a_token_still_answers_as_degraded_and_no_token_gets_503(server, site, node, fault):
    browsers = enrol(server.url, site, 5)
    with fault(node):
        assert all(browser.visit().visitor_id == browser.visitor_id for browser in browsers)
        degraded = browsers[0].visit()
        assert degraded.degraded
        for number in (0, 99):
            answer = post(server, site, server.client(site).seal(devices.laptop(number)), devices.behind(number))
            assert (answer.refusal, answer.headers["Retry-After"]) == ((503, "service_unavailable"), "1")
        assert exchange(server.port, b"GET /readyz HTTP/1.1\r\n\r\n").status == 200
    eventually(lambda: not browsers[0].visit().degraded and enrol(server.url, site, 1, 50), tolerate=ApiError)
    assert all(browser.visit_privately().visitor_id == browser.visitor_id for browser in browsers)
    assert server.event(site, degraded.event_id)["tracio"]["degraded"] is True


def test_an_empty_node_is_reseeded_and_tokens_restore_all_but_the_erased(server, site, node):
    kept, erased = enrol(server.url, site, 2)
    first_seen_at = kept.visit().first_seen_at
    server.api(site, f"/v4/visitors/{erased.visitor_id}", "DELETE")
    eventually(lambda: node.client.exists(stream.KEY))
    server.restart()  # so that nothing but the disk remembers the erasure
    node.client.flushall()
    assert (kept.visit().visitor_id, kept.visit().first_seen_at) == (kept.visitor_id, first_seen_at)
    assert kept.visit_privately().visitor_id == kept.visitor_id
    assert erased.visit().visitor_id != erased.visitor_id
    assert eventually(lambda: node.client.exists("tracio:control", stream.KEY) == 2)


def test_a_late_write_to_a_deleted_profile_expires_and_counts_as_absent(server, site, node):
    client = server.client(site)
    visitor_id = client.identify(devices.laptop()).visitor_id
    (key,) = node.stored(f"tp:*:{visitor_id}")
    data, reads = request(site, client.seal(devices.laptop())), node.client.info("commandstats")["cmdstat_hgetall"]
    with Wire(server.port) as wire:
        wire.send(data[:-1])
        eventually(lambda: node.client.info("commandstats")["cmdstat_hgetall"]["calls"] > reads["calls"])
        node.client.delete(key)
        wire.send(data[-1:]).read()
    assert eventually(lambda: node.client.ttl(key) > 0)
    assert not node.client.hexists(key, "b")
    assert client.identify(devices.laptop()).last_seen_at is None
    assert eventually(lambda: node.client.hexists(key, "b"))


def test_a_flood_of_invented_devices_cannot_evict_real_profiles(server, site, node):
    browsers = enrol(server.url, site, 20)
    node.client.config_set("maxmemory-policy", "allkeys-lru")
    node.client.config_set("maxmemory", int(node.client.info()["used_memory"] * 1.25) + 500_000)
    with pytest.raises(ApiError, match="no room"):
        enrol(server.url, site, 5000, first=100)
    assert node.client.info()["evicted_keys"] == 0
    assert all(browser.visit_privately().visitor_id == browser.visitor_id for browser in browsers)
    node.client.config_set("maxmemory", 0, "maxmemory-policy", "noeviction")
    eventually(lambda: enrol(server.url, site, 1, 9000), tolerate=ApiError)


def test_overload_is_shed_with_503_and_passes(server, site, node):
    client = server.client(site)
    visitor_id = client.identify(devices.iphone()).visitor_id
    depth = 30
    bursts = [b"".join(request(site, client.seal({})) for _ in range(depth)) for _ in range(limits.MAX_IN_FLIGHT // 20)]
    wires = [Wire(server.port) for _ in bursts]
    with stalled(node):
        for wire, burst in zip(wires, bursts, strict=True):
            wire.send(burst)
        answers = [wire.read() for wire in wires for _ in range(depth)]
    assert {answer.status for answer in answers} == {200, 503}
    assert {answer.json["visitor_id"] for answer in answers if answer.status == 200} == {visitor_id}
    assert eventually(lambda: not client.identify(devices.iphone()).degraded)


def test_tls_an_acl_user_and_a_database_work_and_the_password_stays_secret(start, tmp_path):
    certificate, key = make_certificate(tmp_path)
    port = free_port()
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    user = ["--user", "tracio", "on", ">xyzzy@/2", "~t*", "+@all", "-@admin", "--requirepass", "root"]
    node = start(Redis(tmp_path / "redis", *tls, *user))
    url = f"rediss://tracio:xyzzy%40%2F2@127.0.0.1:{port}/3?ssl_ca_certs={certificate}"
    with pytest.raises(RuntimeError, match="cannot use Redis node a") as untrusted:
        Tracio(tmp_path / "data", "--redis", f"a={url.partition('?')[0]}").start()
    server = start(Tracio(tmp_path / "data", "--redis", f"a={url}", workers=1))
    (browser,) = enrol(server.url, server.add_site(), 1)
    assert browser.visit_privately().visitor_id == browser.visitor_id
    assert redis.Redis(port=node.port, password="root", db=3).keys(f"tp:*:{browser.visitor_id}")

    node.stop()
    eventually(lambda: "unavailable" in server.log)
    pids = [server.process.pid, *server.children().values()]
    seen = [server.log, str(untrusted.value), server.cli("ring", "status")]
    seen += [Path(f"/proc/{pid}/cmdline").read_text() for pid in pids]
    seen.append((server.data_dir / "control").read_text("latin-1"))
    assert not any("xyzzy" in text for text in seen)
