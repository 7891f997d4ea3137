"""Reading an event that ClickHouse does not have yet. The writers are paused, so nothing here can have waited."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from tests.harness import devices
from tests.harness.processes import eventually, freeze
from tests.harness.server import Tracio
from tests.harness.stores import ClusterNode, Redis, form_cluster
from tests.processes.admin.backend import HOSTILE, Backend, ids
from tracio import ApiError
from tracio.events.ingest.pause import writer_paused
from tracio.events.query.wanted import MAX_MATCHING_ROWS


def read(backend, result, server=None):
    return (server or backend.server).api(backend.site, f"/v4/events/{result.event_id}")


def counts(event):
    return {measure: windows["1_hour"] for measure, windows in event["velocity"].items()}


def drain(*servers):
    def is_drained(server):
        now = server.metrics()
        answered = sum(now[f'tracio_requests_total{{outcome="{m}"}}'] for m in ("new", "token", "hardware", "software"))
        return now["tracio_events_spooled_total"] == answered and not now["tracio_spool_bytes"]

    eventually(lambda: all(map(is_drained, servers)))


@contextmanager
def paused(*servers):
    with ExitStack() as stack:
        for server in servers:
            eventually((server.data_dir / "writer.lock").exists)
            stack.enter_context(writer_paused(server.data_dir))
        yield


def searched(backend, *results):
    """As a search gives them, from ClickHouse alone."""
    events = {each["event_id"]: each for each in backend.call("/v4/events", limit=100)["events"]}
    return [events[result.event_id] for result in results]


def test_an_unwritten_event_reads_as_it_later_does_from_clickhouse(backend):
    first = backend.visit(1, "100.64.1.1", linked_id="eve")
    drain(backend.server)
    backend.patch(first, linked_id="ann")
    signals = devices.in_full(devices.laptop(7)) | {"model": HOSTILE, "webdriver": True}
    with paused(backend.server):
        results = [
            backend.visit(2, "100.64.1.1", linked_id="ann", tags={"a": [1.5, HOSTILE]}, url=HOSTILE),
            backend.server.client(backend.site).identify(signals, HOSTILE + "\ud800"),
            backend.visit(1, "2001:db8::1", linked_id="bob"),
            backend.visit(1, "::ffff:100.64.1.1", linked_id="ann"),
        ]
        at_once = [read(backend, each) for each in reversed(results)][::-1]
        eventually(lambda: backend.server.metrics()["tracio_spool_bytes"])
        assert [read(backend, each) for each in results] == at_once
    assert counts(at_once[-1]) == {
        **{"events": 3, "distinct_ip": 2, "distinct_linked_id": 2, "ip_events": 3},
        **{"distinct_ip_by_linked_id": 1, "distinct_visitor_id_by_linked_id": 2},
    }
    drain(backend.server)
    assert searched(backend, *results) == at_once


def test_a_visitors_events_count_once_wherever_they_are(backend):
    for _ in range(10):
        result = backend.visit(1, "100.64.1.1", linked_id="ann")
    backend.patch(result, linked_id="bob")
    with paused(backend.server):
        backend.visit(1, "100.64.1.2", linked_id="eve")
        backend.visit(2, "100.64.1.3", linked_id="ann")
        event = read(backend, last := backend.visit(1, "100.64.1.1", linked_id="ann"))
    assert counts(event) == {
        **{"events": 12, "distinct_ip": 2, "distinct_linked_id": 3},
        **{"ip_events": 11, "distinct_ip_by_linked_id": 2, "distinct_visitor_id_by_linked_id": 2},
    }
    for more in range(1, 30):  # with the writer at work
        now = counts(read(backend, backend.visit(1, "100.64.1.1", linked_id="ann")))
        assert (now["events"], now["ip_events"]) == (12 + more, 11 + more)
    drain(backend.server)
    assert searched(backend, last) == [event]


def test_racing_readers_each_count_all_of_their_own_visits(backend):
    def visits(device):
        events = [read(backend, backend.visit(device, linked_id=f"user {device}")) for _ in range(8)]
        return [(each["linked_id"], counts(each)["events"], counts(each)["ip_events"]) for each in events]

    with ThreadPoolExecutor(12) as pool:
        seen = list(pool.map(visits, range(12)))
    assert seen == [[(f"user {device}", count, count) for count in range(1, 9)] for device in range(12)]


def test_an_update_right_after_the_visit_shows_at_once_and_a_search_finds_what_was_read(backend):
    result = backend.visit(linked_id="eve")
    assert read(backend, result)["linked_id"] == "eve"
    assert backend.found(linked_id="eve") == ids(result)
    backend.patch(result := backend.visit(linked_id="eve"), linked_id="ann", suspect=True, tags={"seen": 1})
    event = read(backend, result)
    assert (event["linked_id"], event["suspect"], event["tags"]) == ("ann", True, {"seen": 1})
    assert searched(backend, result) == [event]


def test_an_unwritten_event_is_neither_shown_nor_counted_once_erased_or_for_another_site(server):
    backend, stranger = Backend(server), Backend(server)
    with paused(server):
        gone, foreign = (each.visit(1, "100.64.1.1", linked_id="ann") for each in (backend, stranger))
        kept = backend.visit(2, "100.64.1.1", linked_id="ann")
        assert counts(read(backend, kept))["ip_events"] == 2
        backend.call(f"/v4/visitors/{gone.visitor_id}", "DELETE")
        assert set(counts(read(backend, kept)).values()) == {1}
        assert [backend.refusal(f"/v4/events/{each.event_id}").status for each in (gone, foreign)] == [404, 404]


def test_beyond_what_can_be_sifted_a_read_waits_and_is_still_right(server):
    backend = Backend(server)
    with paused(server):
        for _ in range(MAX_MATCHING_ROWS + 1):
            result = backend.visit()
        assert backend.refusal(f"/v4/events/{result.event_id}").status == 503
    assert counts(eventually(lambda: read(backend, result), tolerate=ApiError))["events"] == MAX_MATCHING_ROWS + 1


@pytest.mark.extended
def test_what_a_killed_worker_lost_is_no_longer_shown_or_counted(start, tmp_path):
    backend = Backend(server := start(Tracio(tmp_path / "data", workers=1)))
    backend.event(first := backend.visit())
    for _ in range(10):  # until the kill comes before the flush
        worker, result = server.children()["worker 0"], backend.visit()
        freeze(worker)
        event = read(backend, result)
        os.kill(worker, signal.SIGKILL)
        after = eventually(backend.visit, tolerate=Exception)
        counted = counts(backend.event(after))["events"]
        stored = backend.found(visitor_id=first.visitor_id, limit=100)
        assert (event["event_id"], counted) == (result.event_id, len(stored))
        if result.event_id not in stored:
            break
    assert backend.refusal(f"/v4/events/{result.event_id}").status == 503  # as for any that may yet arrive


def two_hosts(start, directory, clickhouse, *redis_flags):
    flags = [*redis_flags, "--clickhouse", clickhouse.url(clickhouse.new_database())]
    one = start(Tracio(directory / "one", *flags, workers=1))
    two = start(Tracio(directory / "two", *flags, "--secret-file", one.data_dir / "secret", workers=1))
    backend = Backend(one)
    eventually(lambda: two.api(backend.site, "/v4/events"), tolerate=ApiError)
    eventually(lambda: two.client(backend.site).identify({}), tolerate=ApiError)
    return backend, two


def read_unwritten(backend, result, server):
    """A busy machine can make a host miss its turn, and it then takes a while to be asked again."""
    return eventually(lambda: read(backend, result, server), tolerate=ApiError)


@pytest.fixture(scope="module")
def pair(tmp_path_factory, clickhouse):
    with ExitStack() as stack:
        directory = tmp_path_factory.mktemp("pair")
        redis = stack.enter_context(Redis(directory / "redis"))
        yield *two_hosts(stack.enter_context, directory, clickhouse, "--redis", f"a={redis.url}"), redis


def test_another_host_shows_the_event_and_counts_both_hosts_visits_with_nothing_legible_in_redis(pair):
    backend, two, redis = pair
    context = {"linked_id": "legible-ann", "headers": {"X-Forwarded-For": "100.64.1.1"}}
    with paused(backend.server, two), redis.client.monitor() as monitor:
        two.client(backend.site).identify(devices.laptop(1), **context)
        result = backend.visit(2, "100.64.1.1", linked_id="legible-ann")
        event = read_unwritten(backend, result, two)
        assert read_unwritten(backend, result, backend.server) == event
        redis.client.echo("the end")
        commands = iter(lambda: monitor.next_command()["command"], "ECHO the end")
        published = "".join(each for each in commands if each.startswith("PUBLISH"))
    assert (counts(event)["ip_events"], counts(event)["distinct_visitor_id_by_linked_id"]) == (2, 2)
    assert published and not any(text in published for text in ("legible", "100.64.1.1", result.visitor_id))
    drain(backend.server, two)
    assert searched(backend, result) == [event]


def test_an_update_and_an_erasure_on_one_host_show_on_the_other(pair):
    backend, two, _ = pair
    result = backend.visit(3)
    two.api(backend.site, f"/v4/events/{result.event_id}", "PATCH", {"linked_id": "bob"})
    assert read(backend, result)["linked_id"] == read(backend, result, two)["linked_id"] == "bob"
    with paused(backend.server, two):
        read_unwritten(backend, result := backend.visit(3), two)
        two.api(backend.site, f"/v4/visitors/{result.visitor_id}", "DELETE")
        with pytest.raises(ApiError, match="404"):
            read(backend, result, two)


def test_reads_outlast_a_frozen_host_noise_on_the_channel_and_a_cut_connection(pair):
    backend, two, redis = pair
    admin = two.freeze_child("admin")
    try:
        assert counts(read_unwritten(backend, backend.visit(4), backend.server))["events"] == 1
    finally:
        os.kill(admin, signal.SIGCONT)
    assert "cannot ask the other hosts" in backend.server.log
    for channel in redis.client.pubsub_channels():
        for noise in (b"", b"\xc1", b"\x91" * 5000, b"\x81\xa5asker\xa1\xff"):
            redis.client.publish(channel, noise)
    redis.client.client_kill_filter(_type="pubsub")
    with paused(backend.server, two):
        assert counts(read_unwritten(backend, backend.visit(4), two))["events"] == 2
    assert "Traceback" not in backend.server.log + two.log


def test_hosts_find_each_other_in_a_cluster(start, tmp_path, clickhouse):
    form_cluster(nodes := [start(ClusterNode(tmp_path / name)) for name in "abc"], [])
    backend, two = two_hosts(start, tmp_path, clickhouse, "--redis-cluster", nodes[0].url)
    with paused(backend.server, two):
        assert counts(read_unwritten(backend, backend.visit(), two))["events"] == 1


@pytest.mark.extended
def test_a_redis_user_without_channels_is_told_and_reads_wait_for_clickhouse(start, tmp_path, clickhouse, new_redis):
    redis = new_redis("--user", "default", "on", "nopass", "~*", "resetchannels", "+@all")
    flags = "--redis", f"a={redis.url}", "--clickhouse", clickhouse.url(clickhouse.new_database())
    backend = Backend(server := start(Tracio(tmp_path / "data", *flags, workers=1)))
    assert counts(read_unwritten(backend, backend.visit(), server))["events"] == 1
    eventually(lambda: "cannot ask the other hosts" in server.log and "tracio:reads:" in server.log)
