import io
import os
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.harness.processes import eventually, free_port
from tests.harness.server import TRACIO, Tracio, run_tracio
from tests.harness.traffic import Traffic, enrol

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.mark.parametrize("is_running", [True, pytest.param(False, marks=pytest.mark.extended)])
def test_after_a_restore_old_tokens_profiles_and_events_work(start, tmp_path, is_running):
    server = start(Tracio(tmp_path / "office"))
    site = server.add_site()
    browsers = enrol(server.url, site, 10)
    event_id = browsers[0].visit().event_id
    event = server.event(site, event_id)
    if is_running:
        with Traffic(server.url, site, enrol(server.url, site, 10, first=100)) as traffic:
            server.cli("backup", tmp_path / "backup.tar.gz")
        assert list(traffic.outcomes) == ["same"]
    server.stop()
    if not is_running:
        server.cli("backup", tmp_path / "backup.tar.gz")
    assert (tmp_path / "backup.tar.gz").stat().st_mode & 0o077 == 0

    server.data_dir.rename(tmp_path / "gone")
    server.data_dir = tmp_path / "new"
    server.cli("restore", tmp_path / "backup.tar.gz")
    server.start()
    assert server.event(site, event_id) == event
    assert all(browser.visit_privately().visitor_id == browser.visitor_id for browser in browsers)
    assert {browser.visit().match for browser in browsers} == {"token"}


@pytest.mark.slow
def test_a_backup_holds_the_single_file_of_a_redis_before_version_7(tmp_path):
    run_tracio("site", "add", "a", "--data-dir", tmp_path / "old")
    (tmp_path / "old" / "redis").mkdir()
    (tmp_path / "old" / "redis" / "appendonly.aof").write_bytes(b"*1\r\n$4\r\nPING\r\n")
    for command, directory in (("backup", "old"), ("restore", "new")):
        run_tracio(command, tmp_path / "backup.tar.gz", "--data-dir", tmp_path / directory)
    assert b"PING" in (tmp_path / "new" / "redis" / "appendonly.aof").read_bytes()


def heed_signals():
    """The tests may have been started under nohup, or in a shell's background."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_backup_leaves_nothing_paused_and_nothing_behind(server, site, tmp_path, number):
    client, command = server.client(site), [*TRACIO, "backup", tmp_path / "backup", "--data-dir", server.data_dir]
    server.event(site, client.identify({}).event_id)
    big = server.data_dir / "clickhouse" / "deduplication_logs-big"  # named so, it is copied during the pause
    with big.open("wb") as file:
        file.truncate(1 << 30)
    with subprocess.Popen(command, preexec_fn=heed_signals) as backup:
        eventually(lambda: list(server.data_dir.glob(".backup-*/clickhouse")))
        backup.send_signal(number)
    big.unlink()
    assert backup.returncode == (-number if number == signal.SIGKILL else 128 + number)
    event_id = client.identify({}).event_id
    assert server.event(site, event_id)["event_id"] == event_id
    eventually(lambda: not list(server.data_dir.glob(".backup-*")))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_restore_is_cleared(tmp_path, number):
    archive, data_dir = archive_of({"backup.json": b'{"format": 1}', "control": os.urandom(300_000)}), tmp_path / "data"
    os.mkfifo(tmp_path / "pipe")
    command = [*TRACIO, "restore", tmp_path / "pipe", "--data-dir", data_dir]
    with subprocess.Popen(command) as restore, (tmp_path / "pipe").open("wb", buffering=0) as pipe:
        pipe.write(archive[:200_000])
        eventually(lambda: list(data_dir.glob(".restore-*/control")))
        assert "under way" in run_tracio("serve", "--data-dir", data_dir, "--port=0", "--admin-port=0").stderr
        restore.send_signal(number)
        restore.wait()
    (tmp_path / "archive").write_bytes(archive)
    again = run_tracio("restore", tmp_path / "archive", "--data-dir", data_dir)
    assert ("interrupted restore" in again.stderr) == (number == signal.SIGKILL)
    assert [path.name for path in data_dir.iterdir()] == ["control"]


@pytest.mark.slow
def test_a_restore_killed_while_it_moves_its_files_is_finished(tmp_path):
    run_tracio("site", "add", "a", "--data-dir", tmp_path)
    (tmp_path / ".restored").mkdir()
    (tmp_path / "control").rename(tmp_path / ".restored" / "control")
    done = run_tracio("site", "add", "b", "--data-dir", tmp_path)
    assert done.stderr == f"finished an interrupted restore into {tmp_path}\n"
    assert run_tracio("site", "list", "--data-dir", tmp_path).stdout.startswith("a\n")


def archive_of(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("archive", "complaint"),
    [
        (b"text", "not a whole tracio backup"),
        (archive_of({"backup.json": b'{"format": 1}', "control": b"x" * 999})[:-6], "not a whole tracio backup"),
        (archive_of({"backup.json": b'{"format": 1}', "../outside": b""}), "../outside"),
        (archive_of({"backup.json": b'{"format": 2}'}), "newer release"),
    ],
    ids=["text", "cut", "escape", "newer"],
)
def test_a_bad_backup_is_refused_and_leaves_nothing(tmp_path, archive, complaint):
    (tmp_path / "archive").write_bytes(archive)
    assert complaint in run_tracio("restore", tmp_path / "archive", "--data-dir", tmp_path / "data").stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["archive", "data"]


def test_neither_command_overwrites(server):
    assert "not empty" in run_tracio("restore", server.log_path, "--data-dir", server.data_dir).stderr
    assert "never overwrites" in run_tracio("backup", server.log_path, "--data-dir", server.data_dir).stderr


def test_the_doctor_passes_a_new_and_a_running_installation(server, tmp_path):
    for data_dir in (tmp_path / "data", server.data_dir):
        done = run_tracio("doctor", "--data-dir", data_dir, "--trusted-proxy", "127.0.0.1")
        assert done.returncode == 0
        assert all(f"ok       {subject}" in done.stdout for subject in ("settings", "keys", "redis", "clickhouse"))


def test_the_doctor_says_how_to_mend_each_finding(new_redis, tmp_path):
    tmp_path.chmod(0o755)
    careless = new_redis("--maxmemory-policy", "allkeys-lru")
    nodes = [f"--redis=a={careless.url}", f"--redis=b=redis://:hunter2@127.0.0.1:{free_port()}"]
    flags = ["--clickhouse", f"clickhouse://127.0.0.1:{free_port()}", "--spool-limit-mb", 10**9]
    done = run_tracio("doctor", "--data-dir", tmp_path, *nodes, *flags)
    assert done.returncode == 1
    for remedy in ("chmod go=", "appendonly yes", "noeviction", "start it", "check the URL", "lower spool_limit_mb"):
        assert any(line.lstrip().startswith("to fix") and remedy in line for line in done.stdout.splitlines())
    assert "hunter2" not in done.stdout


@pytest.mark.extended
def test_systemd_accepts_the_units_and_finds_them_hardened(tmp_path):
    for unit in ("tracio.service", "tracio.socket"):
        (tmp_path / unit).write_text((DEPLOY / unit).read_text().replace("/opt/tracio/tracio", "/bin/true"))
    verified = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    security = ["systemd-analyze", "security", "--offline=true", "--threshold=20", tmp_path / "tracio.service"]
    assert subprocess.run(security, capture_output=True).returncode == 0
