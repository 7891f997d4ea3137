import os
import sys
import time

import pytest

from tests.harness.processes import eventually
from tracio.processes.supervisor import children
from tracio.processes.supervisor.children import Child

pytestmark = pytest.mark.slow

HUNG_AFTER_S = 0.3
SPIN = "while True: pass"


@pytest.fixture
def silent_child(monkeypatch, request):
    """It runs a script, and never gives a heartbeat."""
    monkeypatch.setattr(children, "HUNG_AFTER_S", HUNG_AFTER_S)

    def start(script):
        child = Child("silent", [sys.executable, "-Sc", f"import os, threading, time\n{script}"], [], b"", lambda: 0)
        request.addfinalizer(lambda: child.wait(0))
        return child

    return start


@pytest.mark.parametrize("script", [SPIN, "time.sleep(600)", "os.kill(os.getpid(), 19)"])
def test_a_child_that_spins_or_blocks_or_is_stopped_is_killed(silent_child, caplog, script):
    child = silent_child(script)
    eventually(lambda: child.watch() or "has hung" in caplog.text)
    eventually(lambda: child.has_ended)


@pytest.mark.parametrize("script", [SPIN, f"threading.Thread(target=exec, args=[{SPIN!r}]).start(); time.sleep(600)"])
def test_a_child_that_waits_for_a_core_is_left_alone(silent_child, caplog, script):
    pinned = f"os.sched_setaffinity(0, {{{min(os.sched_getaffinity(0))}}})"
    silent_child(f"{pinned}\n{SPIN}")
    child = silent_child(f"{pinned}; os.nice(19)\n{script}")
    deadline = time.monotonic() + 3 * HUNG_AFTER_S
    eventually(lambda: child.watch() or time.monotonic() > deadline)
    assert "has hung" not in caplog.text
