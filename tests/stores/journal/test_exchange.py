import shutil

import pytest
import redis

from tests.harness.processes import eventually
from tests.harness.stores import ClusterNode, form_cluster
from tests.stores.journal.hosts import Host, erasures, settle, stream_of
from tracio.base.clock import DAY_MS, now_ms
from tracio.stores.journal import exchange, replica, stream
from tracio.stores.journal.entries import erasure

LATER_KIND = 77


def calls(client, command):
    return client.info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]


def announce(client, some):
    stream_of(client).add(erasure(*each) for each in some)


def appended(client):
    return stream.position(stream_of(client).survey().last)


@pytest.fixture
def short_steps(monkeypatch):
    monkeypatch.setattr(exchange, "BUDGET_S", 0)


def test_unknown_kinds_and_their_deletion_are_passed_on_between_nodes(host, other, tmp_path, client, new_redis):
    far, far_client = Host(tmp_path / "far"), new_redis().client
    for change in (lambda *name: host.journal.put(*name, b"note"), host.journal.delete):
        entry = change(LATER_KIND, 1, "k")
        host.exchange(client)
        settle([other], client, far_client, rounds=1)
        far.exchange(far_client)
        assert far.entries() == [entry]
    assert (appended(client), appended(far_client)) == (2, 2)


def test_idle_syncs_and_restarts_move_no_entries(host, other, client):
    host.log.add(erasures(500))
    announce(client, erasures(1, 500))
    settle([host, other], client)
    client.config_resetstat()
    settle([host, other, Host(host.directory)], client)
    assert (calls(client, "xadd"), appended(client), len(other.entries())) == (0, 501, 501)


def test_hosts_share_the_refill_of_an_emptied_node_in_steps(host, other, client, short_steps):
    host.log.add(erasures(10_000))
    settle([host, other], client, rounds=5)
    client.flushall()
    host.exchange(client)
    assert 0 < appended(client) < 10_000
    settle([other, host], client, rounds=6)
    assert appended(client) == 10_000


def test_a_node_that_lost_its_latest_writes_and_grew_again_is_mended(host, other, client):
    host.log.add(erasures(1))
    settle([host, other], client)
    earlier = client.dump(stream.KEY)
    host.journal.put(LATER_KIND, 1, "lost", b"")
    host.exchange(client)
    client.restore(stream.KEY, 0, earlier, replace=True)
    other.journal.put(LATER_KIND, 1, "later", b"")
    settle([other, host], client)
    assert [entry.key for entry in host.entries()[1:]] == ["later", "lost"]
    assert host.entries() == other.entries()


def test_an_older_copy_of_the_file_catches_up(host, client, tmp_path):
    host.exchange(client)
    shutil.copy(host.directory / "erased.sqlite", tmp_path)
    host.log.add(gone := erasures(100))
    host.exchange(client)
    shutil.copy(tmp_path / "erased.sqlite", host.directory)
    settle([host], client)
    assert host.refused(gone) == gone


def test_a_joining_host_knows_that_it_is_behind_and_gets_news_first(host, other, client, short_steps):
    host.log.add(erasures(20_000, age_ms=DAY_MS))
    settle([host], client, rounds=7)
    announce(client, news := erasures(1, 20_000))
    other.exchange(client)
    assert (other.refused(news), other.journal.state().behind_at > 0) == (news, True)
    assert len(other.entries()) < 20_000
    settle([other], client, rounds=6)
    assert (len(other.entries()), appended(client)) == (20_001, 20_001)


def test_outdated_versions_leave_the_stream(host, other, tmp_path, client):
    kept = other.journal.put(LATER_KIND, 1, "kept", b"")
    other.exchange(client)
    versions = [kept._replace(key="busy", at=at) for at in range(2 * replica.MAX_OUTDATED)]
    stream_of(client).add(versions)
    eventually(lambda: host.exchange(client) or stream_of(client).survey().entries < 5)
    settle([late := Host(tmp_path / "late"), other], client)
    assert late.entries() == other.entries() == [versions[-1], kept]


def test_an_old_stream_is_written_anew(host, client):
    client.xadd(stream.KEY, {"at": now_ms() - replica.MAX_STREAM_AGE_MS - 1, "entries": b"\xc1"}, "1-1")
    host.log.add(erasures(3))
    settle([host], client)
    assert stream_of(client).survey("1-1").has_page is False
    assert stream_of(client).read("")[1] == host.entries()


def test_a_clock_that_jumps_ahead_forgets_nothing(host, client, monkeypatch):
    host.log.add(gone := erasures(3))
    monkeypatch.setattr(exchange, "now_ms", lambda: now_ms() + 3650 * DAY_MS)
    settle([host], client)
    assert (host.refused(gone), appended(client)) == (gone, 3)


def test_logs_of_equal_length_that_grew_apart_are_merged(host, client):
    ours, theirs = erasures(2, age_ms=DAY_MS)
    host.log.add([ours])
    announce(client, [theirs])
    host.exchange(client)
    assert (set(host.log.unpurged()), appended(client)) == ({ours, theirs}, 2)


def test_a_step_takes_many_small_pages(host, client, short_steps):
    for each in (gone := erasures(500)):
        announce(client, [each])
    host.exchange(client)
    assert host.refused(gone) == gone


def test_a_page_is_encrypted_and_a_changed_one_is_skipped(host, other, client, caplog):
    entry = host.journal.put(LATER_KIND, 1, "k", b"ann@example.com")
    host.exchange(client)
    ((_, page),) = client.xrange(stream.KEY)
    assert b"ann@example.com" not in page[b"entries"]
    for number, broken in enumerate([b"", page[b"entries"][:-1]], 2):
        client.xadd(stream.KEY, page | {b"entries": broken}, f"{number}-1")
    other.exchange(client)
    assert (other.entries(), other.exchange.position(client), "not readable" in caplog.text) == ([entry], 3, True)


def test_on_a_cluster(host, other, start, tmp_path):
    form_cluster(nodes := [start(ClusterNode(tmp_path / name)) for name in "abc"], [])
    with redis.RedisCluster.from_url(nodes[0].url, protocol=2) as cluster:
        host.log.add(gone := erasures(50))
        stream_of(cluster).add([host.journal.put(LATER_KIND, 1, "k", b"")] * 3 * replica.MAX_OUTDATED)
        eventually(lambda: settle([host, other], cluster) or stream_of(cluster).survey().entries < 200)
    assert (other.refused(gone), other.entries()) == (gone, host.entries())
