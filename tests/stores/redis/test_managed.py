"""A managed Redis leaves fields out of INFO, and may refuse that command or CONFIG."""

import json
import re
from types import SimpleNamespace

import pytest

from tests.harness.processes import eventually
from tests.harness.proxies import Relay
from tests.harness.server import Tracio
from tests.harness.traffic import enrol
from tracio import ApiError
from tracio.cli import main

FIELDS = re.compile(rb"\n(maxmemory|maxmemory_policy|aof_enabled|redis_version|role|run_id):")


class TerseRelay(Relay):
    """Gives some of INFO's fields other names."""

    def _return(self, server, client, doomed):
        renamed = SimpleNamespace(recv=lambda size: FIELDS.sub(lambda field: field[0].upper(), server.recv(size)))
        super()._return(renamed, client, doomed)


def doctor(capsys, tmp_path, url):
    status = main(
        ["doctor", f"--data-dir={tmp_path}/data", f"--redis=a={url}", "--clickhouse=clickhouse://127.0.0.1:1"]
    )
    assert status == 1
    return capsys.readouterr().out


def test_the_flood_guard_asks_config_for_a_limit_that_info_lacks_and_says_when_it_cannot(start, new_redis, tmp_path):
    node = new_redis("--maxmemory", "1gb")
    url = f"redis://127.0.0.1:{start(TerseRelay(node.port)).port}"
    server = start(Tracio(tmp_path / "data", "--redis", f"a={url}", workers=1))
    (known,) = enrol(server.url, site := server.add_site(), 1)
    node.client.setrange("ballast", 20 << 20, "x")
    node.client.config_set("maxmemory", int(node.client.info()["used_memory"] * 1.15))
    eventually(lambda: any('"worker 0"' in line and "are refused" in line for line in server.log.splitlines()))
    with pytest.raises(ApiError):
        enrol(server.url, site, 1, 100)
    assert known.visit().visitor_id == known.visitor_id
    assert json.loads(server.cli("ring", "status", "--json"))["nodes"][0]["health"] == "nearly full"
    assert "hides its memory" not in server.log

    node.client.execute_command("ACL", "SETUSER", "default", "-config")
    eventually(lambda: "hides its memory" in server.log)
    eventually(lambda: enrol(server.url, site, 1, 200), tolerate=ApiError)


def test_the_doctor_asks_config_for_what_info_lacks(start, new_redis, tmp_path, capsys):
    relay = start(TerseRelay(new_redis("--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru").port))
    said = doctor(capsys, tmp_path, f"redis://127.0.0.1:{relay.port}")
    assert "under allkeys-lru" in said and "set `appendonly yes`" in said and "hides its memory" not in said
    assert "check with its provider: version 6.2 or later, the primary's address\n" in said


@pytest.mark.parametrize("refused", [["CONFIG"], ["CONFIG", "INFO"]])
def test_the_doctor_says_what_it_cannot_check(start, new_redis, tmp_path, capsys, refused):
    node = new_redis(*(word for name in refused for word in ("--rename-command", name, "")))
    said = doctor(capsys, tmp_path, f"redis://127.0.0.1:{start(TerseRelay(node.port)).port}")
    assert "warning  redis a: it hides its memory" in said and "`maxmemory-policy noeviction`" in said
    assert "error    redis" not in said
