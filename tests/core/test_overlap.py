"""Requests of one browser that overlap or arrive out of order, on two hosts that share a Redis."""

import contextlib
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import devices
from tests.harness.processes import eventually, freeze
from tests.harness.records import count_of, lists_in, lists_with
from tests.harness.server import Tracio
from tests.harness.stores import Redis
from tests.harness.wire import Wire, post, request
from tracio import ApiError, envelope
from tracio._core.base import limits
from tracio.client import _from_base64

SIGNALS = devices.in_full(devices.laptop())
HOME = devices.behind(1)
YEAR_MS = 365 * 86_400_000


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture(scope="module")
def hosts(redis, clickhouse, tmp_path_factory):
    directory = tmp_path_factory.mktemp("hosts")
    flags = "--redis", f"a={redis.url}", "--clickhouse", clickhouse.url("overlap")
    with contextlib.ExitStack() as stack:
        hosts = [Tracio(directory / name, *flags) for name in ("one", "two")]
        for host in hosts:
            host.environment = {"TRACIO_SECRET": "the secret that both hosts are given"}
            stack.enter_context(host)
        yield hosts


@pytest.fixture
def site(hosts, redis):
    redis.client.delete(*redis.stored("t?:*"), "nothing")
    site = hosts[0].add_site()
    hosts[0].cli("site", "set", site.name, "--cookie-domain", "example.com")
    hosts[1].await_workers(hosts[0].revision)
    for host in hosts:
        eventually(lambda h=host: "Set-Cookie" in post(h, site, h.client(site).seal({})).headers, tolerate=ApiError)
    redis.client.delete(*redis.stored("t?:*"))
    return site


@pytest.fixture
def browser(hosts, site):
    client = hosts[0].client(site)
    client.visitor_id = client.identify(SIGNALS, headers=HOME).visitor_id
    return client


def seal_at(browser, time_ms, signals=SIGNALS):
    return b"".join(envelope.seal(browser._public_key, browser._credential(), time_ms, envelope.to_records(signals)))


def at_once(host, redis, requests):
    """Each request has made its first read of Redis before any of them ends."""

    def reads():
        stats = redis.client.info("commandstats")
        return sum(stats.get(f"cmdstat_{name}", {}).get("calls", 0) for name in ("hgetall", "mget"))

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        expected = reads() + len(requests)
        wires = [stack.enter_context(Wire(host.port)).send(data[:-1]) for data in requests]
        eventually(lambda: reads() >= expected)
        list(pool.map(lambda wire, data: wire.send(data[-1:]), wires, requests))
        return [wire.read().json for wire in wires]


@contextlib.contextmanager
def replays(hosts, expected):
    """Counts the requests in the block that were marked as replays."""

    def count():
        return sum(host.metrics()["tracio_replayed_total"] for host in hosts)

    before = count()
    yield
    assert count() - before == expected


@pytest.mark.extended
def test_no_honest_visit_of_32_tabs_is_a_replay_and_every_copy_is(hosts, site, redis, browser):
    chance, sent = random.Random(1), []
    with replays(hosts, 0):
        for turn in range(12):
            bodies = [browser.seal(SIGNALS) for _ in range(32)]
            chance.shuffle(bodies)
            at_once(hosts[0], redis, [request(site, body, HOME) for body in bodies[: 32 * (turn % 2)]])
            for body in bodies[32 * (turn % 2) :]:
                post(hosts[0], site, body, HOME)
            sent += bodies
    with replays(hosts, len(sent)):
        for body in sent:
            post(hosts[1], site, body, HOME)


@pytest.mark.parametrize("later_visits", [0, 3, 30])
def test_visits_that_overlap_all_leave_a_record(hosts, site, redis, browser, later_visits):
    bodies = [browser.seal(SIGNALS) for _ in range(3)]
    with replays(hosts, 0):
        at_once(hosts[0], redis, [request(site, body, HOME) for body in bodies])
        for hours in range(1, later_visits + 1):
            post(hosts[0], site, seal_at(browser, browser._time_ms + hours * 3_600_000), HOME)
    with replays(hosts, 3):
        for body in bodies:
            post(hosts[1], site, body, HOME)


def test_a_request_may_be_hours_late_and_a_regular_visitors_profile_stays_small(hosts, site, redis, browser):
    times = [browser._time_ms + hours * 3_600_000 for hours in range(1, 41)]
    with replays(hosts, 0):
        for first in range(0, len(times), 4):
            for time_ms in [*times[first + 1 : first + 4], times[first]]:
                post(hosts[0], site, seal_at(browser, time_ms), HOME)
    (key,) = redis.stored("tp:*")
    assert redis.client.object("encoding", key) == b"listpack"
    assert sum(name.startswith(b"q") for name in redis.client.hkeys(key)) <= 5


def test_one_token_cannot_grow_its_profile_without_bound(hosts, site, redis, browser):
    with Wire(hosts[0].port) as wire:
        for _ in range(100):
            wire.send(b"".join(request(site, browser.seal(SIGNALS), HOME) for _ in range(20)))
            assert {wire.read().status for _ in range(20)} == {200}
    for _ in range(40):
        browser.identify(SIGNALS, headers=HOME)
    (key,) = redis.stored("tp:*")
    assert redis.client.memory_usage(key, samples=0) < 8000


def test_a_visitors_requests_beyond_the_limit_wait_their_turn_and_slow_ones_hold_up_none(start, tmp_path):
    server = start(Tracio(tmp_path / "data", workers=1))
    client = server.client(site := server.add_site())
    visitor_id, redis = client.identify(SIGNALS).visitor_id, server.private_redis()
    post(server, site, captured := client.seal(SIGNALS))

    def reads():
        return redis.info("commandstats")["cmdstat_hgetall"]["calls"]

    before = reads()
    for _ in range(2 * limits.MAX_VISITOR_IN_FLIGHT):
        start(Wire(server.port)).send(request(site, client.seal(SIGNALS))[:-1])
    eventually(lambda: reads() >= before + limits.MAX_VISITOR_IN_FLIGHT)
    bodies = [captured, *(client.seal({}) for _ in range(2 * limits.MAX_VISITOR_IN_FLIGHT - 1))]
    wires = [start(Wire(server.port)).send(request(site, body)[:-1]) for body in bodies]
    with replays([server], 1):
        freeze(worker := server.children()["worker 0"])
        for wire, body in zip(wires, bodies, strict=True):
            wire.send(body[-1:])
        os.kill(worker, signal.SIGCONT)
        answers = [wire.read().json for wire in wires]
    assert {(answer["visitor_id"], answer.get("degraded")) for answer in answers} == {(visitor_id, None)}


def test_storages_that_restore_a_lost_profile_at_once_keep_their_records(hosts, site, redis, browser):
    other = hosts[0].client(site)
    assert other.identify(SIGNALS, headers=HOME).visitor_id == browser.visitor_id
    redis.client.delete(*redis.stored("tp:*"))
    bodies = [client.seal(SIGNALS) for client in (browser, other)]
    at_once(hosts[0], redis, [request(site, body, HOME) for body in bodies])
    for client in (browser, other):
        client.identify(SIGNALS, headers=HOME)
    with replays(hosts, 2):
        for body in bodies:
            post(hosts[1], site, body, HOME)


def test_a_forgotten_request_with_the_cookie_is_still_a_replay(hosts, site, redis):
    cleared = hosts[0].client(site)
    cookie = {"Cookie": post(hosts[0], site, cleared.seal(SIGNALS), HOME).headers["Set-Cookie"].partition(";")[0]}
    time.sleep(0.002)
    bodies = [cleared.seal(SIGNALS) for _ in range(limits.MAX_RECEIPTS + 100)]
    with replays(hosts, 0):
        for body in bodies:
            post(hosts[0], site, body, cookie | HOME)
    with replays(hosts, 2):
        for body in (bodies[0], bodies[-1]):
            post(hosts[1], site, body, cookie | HOME)
    assert len(redis.stored("tr:*")) == 1


@pytest.mark.parametrize(
    ("before_ms", "step_ms", "after_ms"),
    [(YEAR_MS, 3_600_000, 0), (3_600_000, 1, 0), (0, 1, -YEAR_MS)],
    ids=["was far ahead", "was ahead", "is behind"],
)
def test_a_browser_with_only_its_cookie_may_set_its_clock_back(hosts, site, browser, before_ms, step_ms, after_ms):
    now_ms, cleared = time.time_ns() // 10**6, hosts[0].client(site)
    first = post(hosts[0], site, cleared.seal(SIGNALS), HOME)
    cookie = {"Cookie": first.headers["Set-Cookie"].partition(";")[0], **HOME}
    for number in range(1, 12):
        post(hosts[0], site, seal_at(cleared, now_ms + before_ms + number * step_ms), cookie)

    credential = cleared._credential()
    cleared._credential = lambda: credential
    with replays(hosts, 0):
        answer = post(hosts[0], site, body := seal_at(cleared, now_ms + after_ms), cookie).json
        assert (answer["visitor_id"], answer["match"]) == (browser.visitor_id, "token")
        credential = credential._replace(kind=envelope.WITH_TOKEN, key_id=0, value=_from_base64(answer["token"]))
        for seconds in range(1, 12):
            post(hosts[0], site, seal_at(cleared, now_ms + after_ms + 1000 * seconds), HOME)
    with replays(hosts, 1):
        assert "token" not in post(hosts[1], site, body, cookie).json


def changing(number):
    return {**SIGNALS, "fonts": [f"Font {number}"], "timezone": f"Zone/{number % 3}"}, devices.behind(number % 40)


def holders(redis, visitor_id):
    """The keys that name the visitor, in their own name or in what they hold."""
    buckets = lists_with(redis.client, visitor_id)
    records = {key for key in redis.stored("tr:*") if visitor_id.encode() in (redis.client.get(key) or b"")}
    return buckets | records | redis.stored(f"*{visitor_id}*")


def test_overlapping_visits_with_changing_signals_leave_no_orphan(hosts, site, redis, browser):
    numbers = iter(range(10**6))
    for turn in range(30):
        visits = [changing(next(numbers)) for _ in range(16)]
        requests = [request(site, browser.seal(signals), headers) for signals, headers in visits]
        assert {answer["visitor_id"] for answer in at_once(hosts[turn % 2], redis, requests)} == {browser.visitor_id}
    census = 1
    eventually(lambda: 2 < len(redis.stored("tb:*")) - census <= 2 + limits.PROFILE_NETWORKS)
    assert {count_of(value) for key, value in lists_in(redis.client).items() if key.startswith(b"tb")} == {1}

    hosts[0].api(site, f"/v4/visitors/{browser.visitor_id}", "DELETE")
    (tombstone,) = holders(redis, browser.visitor_id)
    assert (redis.client.hkeys(tombstone), len(redis.stored("tb:*"))) == ([b"x"], census)


def test_visits_that_race_an_erasure_leave_nothing_in_the_indexes(hosts, site, redis, browser):
    requests = [request(site, browser.seal(signals), headers) for signals, headers in map(changing, range(8))]
    reads = redis.client.info("commandstats")["cmdstat_hgetall"]["calls"] + len(requests)
    with contextlib.ExitStack() as stack:
        wires = [stack.enter_context(Wire(hosts[0].port)).send(data[:-1]) for data in requests]
        eventually(lambda: redis.client.info("commandstats")["cmdstat_hgetall"]["calls"] >= reads)
        hosts[1].api(site, f"/v4/visitors/{browser.visitor_id}", "DELETE")
        assert {wire.send(data[-1:]).read().status for wire, data in zip(wires, requests, strict=True)} == {200}
    eventually(lambda: len(redis.stored("tb:*")) == 1)


@pytest.mark.parametrize(
    "unknown",
    [["audio"], ["canvas", "audio"], ["architecture", "os_version"], ["gpu_vendor", "gpu_renderer", "fonts"]],
    ids=" ".join,
)
def test_racing_first_contacts_are_one_visitor_though_one_lacks_some_signals(hosts, site, redis, unknown):
    """Several browsers race at one address, and each must find only its own other tab."""
    laptops = [devices.in_full(devices.laptop(number)) for number in range(6)]
    tabs = [signals for laptop in laptops for signals in (laptop, laptop | dict.fromkeys(unknown))]
    answers = at_once(hosts[0], redis, [request(site, hosts[0].client(site).seal(tab), HOME) for tab in tabs])
    visitor_ids = [answer["visitor_id"] for answer in answers]
    assert visitor_ids[::2] == visitor_ids[1::2]
    assert len(set(visitor_ids)) == len(laptops)


def test_a_request_with_hardly_any_signals_cannot_take_a_racing_strangers_id(hosts, site, redis):
    tabs = [SIGNALS, {name: SIGNALS[name] for name in ("user_agent", "platform", "timezone")}]
    answers = at_once(hosts[0], redis, [request(site, hosts[0].client(site).seal(tab), HOME) for tab in tabs])
    assert [answer["match"] for answer in answers] == ["new", "new"]
