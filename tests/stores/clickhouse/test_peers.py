"""Hosts that share Redis, and perhaps not ClickHouse."""

import uuid

import pytest

from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.stores.clickhouse.peers import CAUSE, KEY, REMEDY, hosts_apart


def pair(start, tmp_path, redis, urls):
    flags = [["--redis", f"a={redis.url}", *(["--clickhouse", url] if url else [])] for url in urls]
    first = start(Tracio(tmp_path / "a", *flags[0], workers=1))
    return first, start(Tracio(tmp_path / "b", *flags[1], "--secret-file", first.data_dir / "secret", workers=1))


def apart(server):
    return hosts_apart(Registry(Settings(data_dir=str(server.data_dir))))


def await_beats(redis, hosts):
    eventually(lambda: sum(int(note.split()[1]) >= 3 for note in redis.client.hvals(KEY)) == hosts)


@pytest.mark.parametrize("build", [None, pytest.param("clickhouse", marks=pytest.mark.extended)])
def test_each_host_warns_that_its_events_are_apart(start, tmp_path, new_redis, request, build):
    urls = [build and request.getfixturevalue(build).url(f"t{uuid.uuid4().hex}") for _ in range(2)]
    hosts = pair(start, tmp_path, new_redis(), urls)
    eventually(lambda: all(f"{CAUSE}; {REMEDY}" in host.log for host in hosts))
    assert len(apart(hosts[0])) == 2


@pytest.mark.extended
def test_one_database_by_two_names_is_no_cause(start, tmp_path, new_redis, clickhouse):
    url = clickhouse.url(f"t{uuid.uuid4().hex}")
    hosts = pair(start, tmp_path, redis := new_redis(), [url, url.replace("127.0.0.1", "localhost")])
    await_beats(redis, 2)
    assert (apart(hosts[0]), [CAUSE in host.log for host in hosts]) == ([], [False, False])


@pytest.mark.extended
def test_nor_is_the_note_that_a_host_left_before_its_restart(start, tmp_path, new_redis):
    server = start(Tracio(tmp_path / "a", "--redis", f"a={(redis := new_redis()).url}", workers=1))
    await_beats(redis, 1)
    server.restart()
    await_beats(redis, 2)
    assert (apart(server), CAUSE in server.log) == ([], False)
