"""A used data directory with one file missing or damaged: what the doctor says, and what a start does."""

import json
import shutil

import pytest

from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.server import Tracio, run_tracio
from tests.harness.traffic import enrol
from tracio.control.nodes import known_members

AOF = "redis/appendonlydir/appendonly.aof"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with Tracio(tmp_path_factory.mktemp("used") / "data", workers=1) as server:
        site = server.add_site("shop")
        server.private_redis().bgrewriteaof()
        eventually(lambda: not server.private_redis().info()["aof_rewrite_in_progress"])
        first, *_ = enrol(server.url, site, 5)
        server.event(site, first.visit().event_id)
    return server.data_dir, site, first.visitor_id


@pytest.fixture
def used(original, tmp_path):
    shutil.copytree(original[0], tmp_path / "data", symlinks=True)
    return Tracio(tmp_path / "data", workers=1)


def contents(directory):
    return {path: path.read_bytes() if path.is_file() else None for path in directory.rglob("*")}


def doctor(server):
    before = contents(server.data_dir)
    done = run_tracio("doctor", "--data-dir", server.data_dir)
    assert contents(server.data_dir) == before
    return done


def damage(path, change):
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()


def garbled(data):
    return data[: len(data) // 2] + bytes(300) + data[len(data) // 2 + 300 :]


def assert_serves_as_before(server, original):
    _, site, visitor_id = original
    assert server.client(site).identify(devices.laptop(0), headers=devices.behind(0)).visitor_id == visitor_id


def assert_refused(server, complaint):
    for done in (doctor(server), run_tracio("serve", "--data-dir", server.data_dir, "--port=0", "--admin-port=0")):
        assert done.returncode == 1
        assert complaint in done.stdout + done.stderr
        assert "backup" in done.stdout + done.stderr


@pytest.mark.parametrize(
    "change",
    [None, pytest.param(lambda _: b"", marks=pytest.mark.extended), garbled],
    ids=["missing", "empty", "garbled"],
)
def test_the_control_document_is_rebuilt_from_its_spare(start, used, original, change):
    damage(used.data_dir / "control", change)
    assert "another copy" in doctor(used).stdout
    assert_serves_as_before(start(used), original)
    assert "another copy" in used.log


@pytest.mark.extended
def test_the_control_document_is_rebuilt_from_a_given_node(start, new_redis, tmp_path):
    with Tracio(tmp_path / "data", "--redis", f"a={new_redis().url}", workers=1) as server:
        site = server.add_site()
    for name in ("control", "control.spare"):
        (server.data_dir / name).unlink()
    assert "--redis" in run_tracio("site", "add", "b", "--data-dir", server.data_dir).stderr
    assert start(server).client(site).identify(devices.laptop()).match == "new"


@pytest.mark.parametrize(
    ("lost", "complaint"), [(["control", "control.spare"], "control"), (["secret"], "secret is missing")]
)
def test_what_cannot_be_rebuilt_is_refused_by_every_command(used, lost, complaint):
    for name in lost:
        (used.data_dir / name).rename(used.data_dir.with_name(name))
    assert_refused(used, complaint)
    for command in (["site", "add", "b"], ["site", "list"], ["keys", "rotate"], ["ring", "status"]):
        done = run_tracio(*command, "--data-dir", used.data_dir)
        assert (done.returncode, len(done.stderr.splitlines()), complaint in done.stderr) == (1, 1, True)
    assert not (used.data_dir / lost[0]).exists()


def test_a_running_server_puts_its_keys_back(start, used, original):
    children = start(used).children()
    control, spare, secret = (used.data_dir / name for name in ("control", "control.spare", "secret"))
    control.unlink(), secret.unlink()
    eventually(lambda: control.exists() and secret.exists())
    damage(spare, garbled)
    eventually(lambda: spare.read_bytes() == control.read_bytes())
    assert "shop" in used.cli("site", "list")
    assert_serves_as_before(used, original)
    assert used.children() == children


@pytest.mark.parametrize("tail", [bytes(5000), b"*3\r\n$3\r\nSET\r\n$1\r\na\r\n$90\r\nab" + bytes(200), b"*2\r\n$3"])
def test_a_torn_end_of_the_append_only_file_is_cut_and_kept(start, used, original, tail):
    damage(used.data_dir / f"{AOF}.2.incr.aof", lambda data: data + tail)
    done = doctor(used)
    assert (done.returncode, "torn" in done.stdout) == (0, True)
    assert_serves_as_before(start(used), original)
    assert [path.read_bytes() for path in used.data_dir.glob("redis/cut-*")] == [tail]
    assert "torn" in used.log


@pytest.mark.parametrize(
    ("name", "change"),
    [("2.incr.aof", garbled), ("2.base.rdb", garbled), ("2.base.rdb", None), ("manifest", None), ("manifest", garbled)],
)
def test_other_damage_to_redis_files_is_refused_and_left(used, name, change):
    damage(used.data_dir / f"{AOF}.{name}", change)
    before = contents(used.data_dir / "redis" / "appendonlydir")
    assert_refused(used, f"appendonly.aof.{name}")
    assert contents(used.data_dir / "redis" / "appendonlydir") == before


@pytest.mark.parametrize("pattern", ["metadata/tracio/events.sql", "data/tracio/events/*/data.bin"])
def test_the_doctor_finds_damage_in_the_embedded_clickhouse(used, pattern):
    damage(next((used.data_dir / "clickhouse").glob(pattern)), garbled)
    done = doctor(used)
    assert (done.returncode, "error    clickhouse" in done.stdout, "backup" in done.stdout) == (1, True, True)


def test_the_doctor_reports_what_a_start_would_set_aside_or_ignore(used):
    for name in ("spool/1-1.batch", "spool/insert.json", "cluster-members"):
        (used.data_dir / name).write_bytes(b"\xff\0 not what tracio wrote")
    done = doctor(used)
    assert done.returncode == 0
    assert all(name in done.stdout for name in ("1-1.batch", "insert.json", "cluster-members"))


@pytest.mark.parametrize("text", [b"\xff", b"a:1\nb", b"a:99999", b"a:1\0\0", b"a/b:1"])
def test_a_damaged_list_of_cluster_members_is_ignored(tmp_path, caplog, text):
    (tmp_path / "cluster-members").write_bytes(text)
    assert known_members(tmp_path) == []
    assert "cluster-members" in caplog.text


@pytest.mark.slow
def test_only_a_command_that_changes_something_makes_a_deployment_and_it_says_so(tmp_path):
    for command in (["doctor"], ["site", "list"], ["ring", "status"], ["site", "set", "a", "--hide-result"]):
        done = run_tracio(*command, "--data-dir", tmp_path / "typo")
        assert f"{tmp_path / 'typo'} holds no deployment" in done.stdout + done.stderr
    assert not (tmp_path / "typo").exists()
    first, second = (run_tracio("site", "add", name, "--json", "--data-dir", tmp_path / "typo") for name in "ab")
    assert json.loads(first.stdout)["name"] == "a"
    assert (first.stderr, second.stderr) == (f"tracio: made a new deployment in {tmp_path / 'typo'}\n", "")


def test_a_first_start_says_that_it_made_a_deployment(server):
    assert server.log.count(f"tracio: made a new deployment in {server.data_dir}\n") == 1
