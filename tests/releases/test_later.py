"""What a later release stored is refused in so many words, and left as it is."""

import sqlite3
import uuid
from contextlib import closing

import pytest

from tests.harness import devices
from tests.harness.wire import post
from tracio import ApiError
from tracio.base.errors import OperatorError
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.control.sites import add_site
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.journal.erasures import ErasureLog


def test_a_token(server, site):
    client = server.client(site)
    client.identify(devices.laptop())
    body = client.seal(devices.laptop())
    answer = post(server, site, body[:32] + b"\x02" + body[33:])
    assert answer.refusal == (401, "token_invalid")
    assert "newer release" in answer.json["error"]["message"]


def test_a_profile(server, site):
    client, redis = server.client(site), server.private_redis()
    visitor_id = client.identify(devices.laptop()).visitor_id
    (key,) = redis.keys(f"tp:*:{visitor_id}")
    redis.hset(key, "b", b"\x03" + redis.hget(key, "b")[1:])
    before, result = redis.hgetall(key), client.identify(devices.laptop())
    assert (result.visitor_id, result.degraded) == (visitor_id, True)
    with pytest.raises(ApiError, match=r"503 .* newer release"):
        server.client(site).identify(devices.laptop())
    assert redis.hgetall(key) == before


def test_the_schema(clickhouse, tmp_path):
    settings = Settings(data_dir=str(tmp_path), clickhouse=clickhouse.url(f"t{uuid.uuid4().hex}"))
    (database := open_database(settings)).prepare()
    database.run("INSERT INTO schema_format SELECT 2")
    with pytest.raises(OperatorError, match=r"schema has format 2.*newer release"):
        open_database(settings).prepare()


def test_the_erasure_log(tmp_path):
    ErasureLog(tmp_path)
    with closing(sqlite3.connect(tmp_path / "erased.sqlite")) as log:
        log.execute("PRAGMA user_version = 3")
    with pytest.raises(OperatorError, match="newer release"):
        ErasureLog(tmp_path)


def test_the_control_document(tmp_path):
    registry = Registry(Settings(data_dir=str(tmp_path)))
    registry.edit(lambda control: add_site(control, "a"))
    registry.vault.path.write_bytes(b"0003" + registry.vault.path.read_bytes()[4:])
    with pytest.raises(OperatorError, match="newer release"):
        registry.vault.read()
