import shutil
import subprocess

import pytest
import redis

from harness.processes import eventually
from harness.releases import release_python
from harness.stores import ClusterNode, form_cluster
from tests.journal.hosts import Host, erasures, settle
from tracio.clock import DAY_MS, now_ms
from tracio.config.nodes import private_socket
from tracio.journal import exchange, replica, stream
from tracio.journal.erasures import KEY, announce

LATER_KIND = 77


def calls(client, command):
    return client.info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]


def appended(client):
    return stream.position(stream.survey(client, "").last)


@pytest.fixture
def short_steps(monkeypatch):
    monkeypatch.setattr(exchange, "BUDGET_S", 0)


def test_unknown_kinds_and_their_deletion_are_passed_on_between_nodes(host, other, tmp_path, client, new_redis):
    far, far_client = Host(tmp_path / "far"), new_redis().client
    for change in (lambda *name: host.journal.put(*name, b"note"), host.journal.delete):
        entry = change(LATER_KIND, 1, "k")
        host.log.exchange(client)
        settle([other], client, far_client, rounds=1)
        far.log.exchange(far_client)
        assert far.entries() == [entry]
    assert (appended(client), appended(far_client), client.exists(KEY)) == (2, 2, 0)


def test_idle_pulses_and_restarts_move_no_entries(host, other, client):
    host.log.add(erasures(500))
    announce(client, erasures(1, 500))
    settle([host, other], client)
    client.config_resetstat()
    settle([host, other, Host(host.directory)], client)
    assert (calls(client, "xadd"), calls(client, "zadd"), appended(client), len(other.entries())) == (0, 0, 501, 501)


def test_hosts_share_the_refill_of_an_emptied_node_in_steps(host, other, client, short_steps):
    host.log.add(erasures(10_000))
    settle([host, other], client, rounds=5)
    client.flushall()
    host.log.exchange(client)
    assert 0 < client.zcard(KEY) < 10_000
    settle([other, host], client, rounds=6)
    assert (client.zcard(KEY), appended(client)) == (10_000, 10_000)


def test_a_node_that_lost_its_latest_writes_and_grew_again_is_mended(host, other, client):
    host.log.add(erasures(1))
    settle([host, other], client)
    earlier = client.dump(stream.KEY)
    host.journal.put(LATER_KIND, 1, "lost", b"")
    host.log.exchange(client)
    client.restore(stream.KEY, 0, earlier, replace=True)
    other.journal.put(LATER_KIND, 1, "later", b"")
    settle([other, host], client)
    assert [entry.key for entry in host.entries()[1:]] == ["later", "lost"]
    assert host.entries() == other.entries()


def test_an_older_copy_of_the_file_catches_up(host, client, tmp_path):
    host.log.exchange(client)
    shutil.copy(host.directory / "erased.sqlite", tmp_path)
    host.log.add(gone := erasures(100))
    host.log.exchange(client)
    shutil.copy(tmp_path / "erased.sqlite", host.directory)
    settle([host], client)
    assert host.refused(gone) == gone


def test_a_joining_host_knows_that_it_is_behind_and_gets_news_first(host, other, client, short_steps):
    host.log.add(erasures(20_000, age_ms=DAY_MS))
    settle([host], client, rounds=7)
    announce(client, news := erasures(1, 20_000))
    other.log.exchange(client)
    assert (other.refused(news), other.journal.state().behind_at > 0) == (news, True)
    assert len(other.entries()) < 20_000
    settle([other], client, rounds=6)
    assert (len(other.entries()), appended(client)) == (20_001, 20_001)


def test_outdated_versions_leave_the_stream(host, other, tmp_path, client):
    kept = other.journal.put(LATER_KIND, 1, "kept", b"")
    other.log.exchange(client)
    versions = [kept._replace(key="busy", at=at) for at in range(2 * replica.MAX_OUTDATED)]
    stream.announce(client, versions)
    eventually(lambda: host.log.exchange(client) or stream.survey(client, "").entries < 5)
    settle([late := Host(tmp_path / "late"), other], client)
    assert late.entries() == other.entries() == [versions[-1], kept]


def test_an_old_stream_is_written_anew(host, client):
    client.xadd(stream.KEY, {"at": now_ms() - replica.MAX_STREAM_AGE_MS - 1, "entries": b"\xc1"}, "1-1")
    host.log.add(erasures(3))
    settle([host], client)
    assert stream.survey(client, "1-1").has_page is False
    assert stream.read(client, "")[1] == host.entries()


def test_a_clock_that_jumps_ahead_forgets_nothing(host, client, monkeypatch):
    host.log.add(gone := erasures(3))
    monkeypatch.setattr(exchange, "now_ms", lambda: now_ms() + 3650 * DAY_MS)
    settle([host], client)
    assert (host.refused(gone), client.zcard(KEY)) == (gone, 3)


def test_logs_of_equal_length_that_grew_apart_are_merged(host, client):
    ours, theirs = erasures(2, age_ms=DAY_MS)
    host.log.add([ours])
    announce(client, [theirs])
    host.log.exchange(client)
    assert (set(host.log.unpurged()), client.zcard(KEY)) == ({ours, theirs}, 2)


def test_the_sorted_set_is_refilled_and_strange_members_are_ignored(host, client):
    host.log.add(erasures(100))
    settle([host], client)
    client.delete(KEY)
    settle([host], client)
    assert client.zcard(KEY) == 100
    client.zadd(KEY, {b"\xff": now_ms(), "00000001a": "inf"})
    settle([host], client)
    client.zadd(KEY, {"00000001" + "b" * 20: now_ms() - DAY_MS})
    settle([host], client)
    assert len(host.entries()) == 101


def test_erasures_flow_to_and_from_the_released_code_which_then_rests(host, tmp_path, new_redis):
    script = """import pathlib, redis, sys, time
from tracio.profiles.erasure import Erasure, ErasureLog
log, client = ErasureLog(pathlib.Path(sys.argv[1])), redis.Redis.from_url(sys.argv[2])
log.add(Erasure(2, f"{n:020}", int(time.time() - n * 86400) * 1000) for n in range(450))
for _ in sys.stdin:
    log.exchange(client)
    print(len(log.unpurged()), flush=True)"""
    node = new_redis()
    host.log.add(erasures(100) + erasures(5, 100, age_ms=402 * DAY_MS))
    host.journal.put(LATER_KIND, 1, "k", b"")
    command = [*release_python("0.1.0"), "-c", script, tmp_path, node.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as old:

        def pulses():
            for _ in range(3):
                print(file=old.stdin, flush=True)
                count = int(old.stdout.readline())
                host.log.exchange(node.client)
            return count

        for _ in range(2):
            assert (pulses(), len(host.log.unpurged())) == (502, 502)
            node.client.config_resetstat()
            pulses()
            assert calls(node.client, "zadd") == 0
            node.client.flushall()


def test_a_step_takes_many_small_pages(host, client, short_steps):
    for each in (gone := erasures(500)):
        announce(client, [each])
    host.log.exchange(client)
    assert host.refused(gone) == gone


def test_the_private_redis_gives_up_its_sorted_set_once_the_stream_has_it(host, new_redis):
    new_redis("--unixsocket", socket := private_socket(host.directory))
    with redis.Redis(unix_socket_path=str(socket), protocol=2) as client:
        client.zadd(KEY, {f"{each.site_id:08x}{each.visitor_id}": each.erased_at for each in erasures(300)})
        settle([host], client)
        assert (len(host.entries()), appended(client), client.exists(KEY)) == (300, 300, 0)


def test_on_a_cluster(host, other, start, tmp_path):
    form_cluster(nodes := [start(ClusterNode(tmp_path / name)) for name in "abc"], [])
    with redis.RedisCluster.from_url(nodes[0].url, protocol=2) as cluster:
        host.log.add(gone := erasures(50))
        stream.announce(cluster, [host.journal.put(LATER_KIND, 1, "k", b"")] * 3 * replica.MAX_OUTDATED)
        eventually(lambda: settle([host, other], cluster) or stream.survey(cluster, "").entries < 200)
    assert (other.refused(gone), other.entries()) == (gone, host.entries())
