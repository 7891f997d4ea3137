"""The harness's forked commands must behave as started ones do."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.commands import ROOT, TRACIO, run_tracio
from tests.harness.constants import replacing

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("arguments", [["--version"], ["no-such-command"], ["replay", "-"], ["site", "list"]])
def test_a_fork_gives_what_a_started_command_gives(arguments, tmp_path, monkeypatch):
    run_tracio("--version")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRACIO_DATA_DIR", "dätä")
    forked = run_tracio(*arguments, stdin=b"{\n")
    started = subprocess.run([*TRACIO, *arguments], input="{\n", capture_output=True, text=True)
    assert (forked.returncode, forked.stdout, forked.stderr) == (started.returncode, started.stdout, started.stderr)


def test_a_command_that_hangs_is_ended_and_holds_up_no_other(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as threads:
        hanging = threads.submit(run_tracio, "replay", tmp_path / "pipe", timeout_s=0.5)
        assert run_tracio("--version").returncode == 0
        assert isinstance(hanging.exception(), subprocess.TimeoutExpired)


def test_a_constant_is_replaced_for_its_importers_and_an_unknown_one_is_refused():
    def printed(name):
        script = "from tracio.processes.supervisor.main import LEASE_S; print(LEASE_S)"
        environment = os.environ | replacing({f"tracio.stores.redis.leases.{name}": 0.25})
        return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)

    assert printed("LEASE_S").stdout == "0.25\n"
    assert "has no attribute 'RENAMED_S'" in printed("RENAMED_S").stderr


def test_a_test_that_starts_more_than_its_tier_allows_fails(tmp_path):
    (tmp_path / "test_some.py").write_text(
        "import pytest, subprocess\n"
        "def test_unit(): subprocess.run(['true'])\n"
        "@pytest.mark.slow\n"
        "def test_allowed(): subprocess.run(['true'])\n"
        "@pytest.mark.slow\n"
        "def test_proxy(): subprocess.run(['nginx', '-v'])\n"
    )
    command = [sys.executable, "-m", "pytest", "-c", ROOT / "pyproject.toml", "-p", "tests.tiers", tmp_path]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert all(text in printed for text in ("may start no process", "mark this test `extended`", "2 failed, 1 passed"))
