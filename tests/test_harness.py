"""The harness's forked commands must behave as started ones do."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.commands import TRACIO, run_tracio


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
