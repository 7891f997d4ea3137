"""Whatever opens a page in the risk benchmark: an automation tool, or a browser that nothing drives."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from perf.browsers_kit.chromium import launch_options
from perf.browsers_kit.firefox import new_profile
from tests.harness.processes import program
from tracio.processes.supervisor.children import children_of

KIT = Path(__file__).parent
INSTALLED = KIT.parents[1] / ".tools/risk"  # by `make risk`

# The command that opens a URL, given an empty home directory.
Subject = Callable[[str, Path], AbstractContextManager[Sequence[object]]]

NODE_TOOLS = ("puppeteer", "puppeteer-extra-stealth", "fingerprint-injector", "ghost-cursor")
HUMANIZERS = ("ghost-cursor", "pydoll-humanized")
TOOLS = (
    "playwright",
    "puppeteer",
    "selenium",
    "puppeteer-extra-stealth",
    "playwright-stealth",
    "fingerprint-injector",
    "undetected-chromedriver",
    "patchright",
    "nodriver",
    "zendriver",
    "pydoll",
)


def _chromium_command() -> list[str]:
    options = launch_options()
    # The sandbox refuses to run as root, and without a GPU Chromium turns WebGL off.
    return [options["executable_path"], *options["args"], "--no-sandbox", "--ignore-gpu-blocklist"]


def tool(name: str, mode: str) -> Subject:
    """`mode` is "headless" or "window"."""
    driver = ["node", INSTALLED / "drive.js"] if name in NODE_TOOLS else [INSTALLED / "bin/python", KIT / "drive.py"]
    return lambda url, home: nullcontext([*driver, name, mode, url, *_chromium_command()])


def chromium(*flags: str) -> Subject:
    return lambda url, home: nullcontext(
        [*_chromium_command(), f"--user-data-dir={home}/profile", "--no-first-run", *flags, url]
    )


def firefox(*flags: str, resist_fingerprinting: bool = False) -> Subject:
    @contextmanager
    def command(url: str, home: Path) -> Iterator[Sequence[object]]:
        with new_profile(home, {"privacy.resistFingerprinting": resist_fingerprinting}) as profile:
            yield [program("firefox-esr"), "--no-remote", "--profile", profile, *flags, url]

    return command


UNDRIVEN = {
    "Chromium": chromium(),
    "Chromium, incognito": chromium("--incognito"),
    "Chromium with DevTools": chromium("--auto-open-devtools-for-tabs"),
    "Firefox": firefox(),
    "Firefox, private": firefox("--private-window"),
    "Firefox with resistFingerprinting": firefox(resist_fingerprinting=True),
}


@contextmanager
def _display() -> Iterator[str]:
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout is not None
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def _kill_tree(pid: int) -> None:
    """Several tools start the browser in a session of its own, where a signal to the group would miss it."""
    with suppress(ProcessLookupError, FileNotFoundError):
        os.kill(pid, signal.SIGSTOP)
        for child in children_of(pid):
            _kill_tree(child)
        os.kill(pid, signal.SIGKILL)


class Session(NamedTuple):
    display: str
    log: Path  # the subject's output


@contextmanager
def opened(subject: Subject, url: str) -> Iterator[Session]:
    """Has the subject show `url` on a display of its own until the block ends."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        _display() as display,
        subject(url, Path(home)) as command,
        Path(home, "log").open("w") as log,
    ):
        environment = {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, "DISPLAY": display}
        environment |= {"TZ": "Europe/Berlin", "LANG": "en_US.UTF-8", "SE_OFFLINE": "true"}
        with subprocess.Popen(
            list(map(str, command)), env=environment, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ) as process:
            try:
                yield Session(display, Path(log.name))
            finally:
                _kill_tree(process.pid)
