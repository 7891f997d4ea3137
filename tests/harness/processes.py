"""Starting real programs on free ports, and waiting for them."""

import itertools
import os
import select
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeVar

from tracio.stores.redis.server import die_with_parent

T = TypeVar("T")

# Below the kernel's ephemeral range, so that no client socket takes the port while its server restarts.
# Each of pytest's workers has its own, since a port looks free until its server has started.
_LANES = 8
_lane = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % _LANES
_ports = itertools.cycle(range(10_000 + os.getpid() % 100 * 25 * _LANES + _lane, 32_000, _LANES))


def free_port() -> int:
    while True:
        port = next(_ports)
        with socket.socket() as check:
            try:
                check.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def program(name: str) -> str:
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if found is None:
        raise RuntimeError(f"{name} is not installed; `make test-all` and `make perf` install what they need")
    return found


def eventually(check: Callable[[], T | None], timeout_s: float = 30.0, tolerate: type[Exception] = OSError) -> T:
    """The first true result of `check`."""
    deadline, last = time.monotonic() + timeout_s, None
    while time.monotonic() < deadline:
        try:
            if result := check():
                return result
        except tolerate as error:
            last = error
        time.sleep(0.03)
    raise TimeoutError(f"still not true after {timeout_s} s; the last error was {last!r}")


def is_listening(port: int) -> bool:
    with socket.socket() as check:
        return check.connect_ex(("127.0.0.1", port)) == 0


def _stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()


def freeze(pid: int) -> None:
    """Returns once it has stopped. Until then, a process that waits for a core can still take in what is sent to it."""
    os.kill(pid, signal.SIGSTOP)
    eventually(lambda: _stat(pid)[0] == "T")


def has_ended(pid: int, timeout_s: float) -> bool:
    """Waits for any process, without polling."""
    try:
        descriptor = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    try:
        ending = select.poll()
        ending.register(descriptor, select.POLLIN)
        return bool(ending.poll(timeout_s * 1000))
    finally:
        os.close(descriptor)


def cpu_seconds(pid: int) -> float:
    """With its finished children, such as Redis's forks."""
    return sum(map(int, _stat(pid)[11:15])) / os.sysconf("SC_CLK_TCK")


def proportional_mb(pid: int) -> float:
    """With its share of the pages that it shares, so that the sum over processes is true."""
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0]) / 1024


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


class Service:
    """A program that can be stopped, killed, frozen and started again. It never outlives its starter."""

    process: subprocess.Popen[bytes]

    def __init__(self, log_path: Path) -> None:
        log_path.parent.mkdir(parents=True, exist_ok=True)
        self.log_path = log_path
        self.environment: dict[str, str] = {}

    @property
    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    @property
    def full_environment(self) -> dict[str, str]:
        return {**os.environ, **self.environment}

    def command(self) -> Sequence[object]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        raise NotImplementedError

    def start(self) -> Self:
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [str(part) for part in self.command()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.full_environment,
                preexec_fn=die_with_parent,
            )
        eventually(lambda: self.process.poll() is not None or self.is_ready(), 60)
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.command()[0]} ended while starting:\n{self.log[-3000:]}")
        return self

    def stop(self, signal_number: int = signal.SIGTERM) -> int:
        self.process.send_signal(signal_number)
        self.process.send_signal(signal.SIGCONT)
        if self.process.returncode is None and not has_ended(self.process.pid, 60):
            raise subprocess.TimeoutExpired(self.process.args, 60)
        return self.process.wait()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def restart(self) -> None:
        self.stop()
        self.start()

    def freeze(self) -> None:
        freeze(self.process.pid)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()
