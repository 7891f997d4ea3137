"""Two servers with data directories of their own, on one Redis and one ClickHouse."""

import contextlib
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.proxies import round_robin
from tests.harness.server import Tracio
from tests.harness.stores import Redis
from tests.harness.traffic import Traffic, enrol
from tests.harness.wire import post
from tracio import ApiError

SECRET = "the secret that both hosts are given"


@pytest.fixture(scope="module")
def hosts(clickhouse, tmp_path_factory):
    directory = tmp_path_factory.mktemp("hosts")
    with contextlib.ExitStack() as stack:
        redis = stack.enter_context(Redis(directory / "redis"))
        flags = ["--redis", f"a={redis.url}", "--clickhouse", clickhouse.url(f"t{uuid.uuid4().hex}")]
        hosts = [Tracio(directory / name, *flags, workers=1) for name in ("one", "two")]
        for host in hosts:
            host.environment = {"TRACIO_SECRET": SECRET}
        with ThreadPoolExecutor(2) as pool:  # at once, so that they race to found the deployment
            list(pool.map(stack.enter_context, hosts))
            yield hosts


def shared_site(hosts):
    site = hosts[0].add_site()
    eventually(lambda: hosts[1].client(site).identify({}), tolerate=ApiError)
    return site


def test_hosts_share_keys_sites_replays_events_and_erasures(hosts):
    site, (one, two), signals = shared_site(hosts), hosts, devices.laptop()
    client = one.client(site)
    visitor_id, body = client.identify(signals).visitor_id, client.seal(signals)
    original, copy = post(two, site, body).json, post(one, site, body).json
    assert (original["visitor_id"], original["match"]) == (visitor_id, "token")
    assert (one.event(site, original["event_id"])["replayed"], two.event(site, copy["event_id"])["replayed"]) == (
        False,
        True,
    )
    two.api(site, f"/v4/visitors/{visitor_id}", "DELETE")
    assert post(one, site, client.seal(signals)).json["visitor_id"] != visitor_id


def test_simultaneous_edits_on_both_hosts_are_all_kept(hosts):
    with ThreadPoolExecutor(6) as pool:
        sites = list(pool.map(Tracio.add_site, hosts * 3))
    for host in hosts:
        for site in sites:
            eventually(lambda host=host, site=site: host.client(site).identify({}), tolerate=ApiError)


@pytest.mark.extended
def test_restarts_a_key_rotation_and_a_ring_change_behind_nginx_fail_no_request(hosts, start, new_redis, tmp_path):
    site, nginx = shared_site(hosts), start(round_robin(tmp_path, *(host.port for host in hosts)))
    url = f"http://127.0.0.1:{nginx.port}"
    with Traffic(url, site, enrol(url, site, 50)) as traffic:
        for host in hosts:
            host.restart()
        hosts[0].cli("keys", "rotate")
        hosts[1].cli("ring", "add", f"b={new_redis().url}")
        hosts[0].cli("ring", "remove", "b")
    assert list(traffic.outcomes) == ["same"]


@pytest.mark.parametrize("environment", [{}, {"TRACIO_SECRET": "not " + SECRET}], ids=["none", "wrong"])
def test_a_host_with_another_secret_refuses_to_start(hosts, tmp_path, environment):
    stranger = Tracio(tmp_path / "data", *hosts[0].flags[4:])
    stranger.environment = environment
    with pytest.raises(RuntimeError, match="secret does not open"):
        stranger.start()
    assert len(stranger.log.splitlines()) == 1
