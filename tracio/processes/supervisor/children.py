"""A child process that is started again whenever it ends."""

import contextlib
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from tracio.base.procfs import stat_of, threads_of
from tracio.stores.redis.server import die_with_parent

log = logging.getLogger(__name__)

FIRST_BACKOFF_S = 0.05
MAX_BACKOFF_S = 5.0
STABLE_AFTER_S = 10.0
SILENT_AFTER_S = 1.0
HUNG_AFTER_S = 30.0
MAX_SAMPLE_S = 2.0  # of a longer gap, as when the whole machine was paused, nothing is known


def own_command(role: str) -> list[str]:
    """This program again. A frozen binary is its own interpreter; -P keeps the working directory off the path."""
    return [sys.executable, *([] if getattr(sys, "frozen", False) else ["-P", "-m", "tracio"]), role]


def children_of(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Silence:
    """How long a process has failed to show life, without the time in which it waited for a core or the disk."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._seconds = 0.0
        self._at = time.monotonic()
        self._cpu_s = 0.0

    def measure(self) -> float:
        """Any thread counts as waiting, since it may hold a lock that the main one needs."""
        now = time.monotonic()
        passed_s = min(now - self._at, MAX_SAMPLE_S)
        with contextlib.suppress(OSError):  # a thread has just ended
            cpu_s = stat_of(self._pid).cpu_s
            used_s, self._cpu_s = cpu_s - self._cpu_s, cpu_s
            if any(stat_of(self._pid, thread).state in "RD" for thread in threads_of(self._pid)):
                passed_s = min(passed_s, used_s)
        self._at = now
        self._seconds += passed_s
        return self._seconds


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        descriptors: Sequence[int],
        message: bytes = b"",
        heartbeat_ns: Callable[[], int] = time.monotonic_ns,
    ) -> None:
        self.name = name
        self._command = command
        self._descriptors = descriptors
        self._message = message
        self._heartbeat_ns = heartbeat_ns
        self._backoff_s = FIRST_BACKOFF_S
        self._restart_at: float | None = None
        self._start()

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    @property
    def is_ready(self) -> bool:
        return self._heartbeat_ns() > self._started_ns and not self.has_ended

    def watch(self) -> None:
        now_ns = time.monotonic_ns()
        if not self.has_ended:
            if now_ns - self._heartbeat_ns() < SILENT_AFTER_S * 1e9:
                self._silence = Silence(self._process.pid)
            elif self._silence.measure() > HUNG_AFTER_S:
                log.error("killing a process that has hung", extra={"child": self.name})
                self._process.kill()
        elif self._restart_at is None:
            was_stable = now_ns - self._started_ns > STABLE_AFTER_S * 1e9
            self._backoff_s = FIRST_BACKOFF_S if was_stable else min(2 * self._backoff_s, MAX_BACKOFF_S)
            self._restart_at = time.monotonic() + self._backoff_s
            log.error("restarting a process that ended", extra={"child": self.name, "status": self._process.returncode})
        elif time.monotonic() >= self._restart_at:
            self._restart_at = None
            self._start()

    def terminate(self) -> None:
        self._process.terminate()

    def wait(self, timeout_s: float) -> None:
        deadline = threading.Timer(timeout_s, self._kill_late)  # Popen's own time-out would poll
        deadline.start()
        self._process.wait()
        deadline.cancel()

    def _kill_late(self) -> None:
        log.error("killing a process that did not stop", extra={"child": self.name})
        self._process.kill()

    def _start(self) -> None:
        self._started_ns = time.monotonic_ns()
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            pass_fds=self._descriptors,
            env={name: value for name, value in os.environ.items() if not name.startswith(("TRACIO_", "NOTIFY_"))},
            # Ctrl-C is for the supervisor, which stops its children in order. A session apiece would do that too,
            # but Linux then shares the cores equally among them, whatever their niceness.
            process_group=0,
            preexec_fn=die_with_parent,
        )
        self._silence = Silence(self._process.pid)
        assert self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(self._message)


class RedisChild(Child):
    def watch(self) -> None:
        """Redis forks to rewrite its file, which would take a core from identification for seconds."""
        super().watch()
        with contextlib.suppress(OSError):
            for fork in () if self.has_ended else children_of(self._process.pid):
                os.sched_setscheduler(fork, os.SCHED_IDLE, os.sched_param(0))
