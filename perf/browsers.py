"""Compare the agent with FingerprintJS in one Chromium: which changes an ID survives, and how long it takes."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from perf.browsers_kit.chromium import CHANGES, CLAIM_WINDOW_S, USUAL, Setup, launch_options, visit
from perf.browsers_kit.pages import Pages
from tests.harness.server import Tracio

MAX_TIME_RATIO = 0.6
SETTLE_MS = 500  # lets a new tab finish starting, so that neither library is timed against that work

TRACIO = """async (publicKey) => {
    const started = performance.now();
    const { visitor_id } = await Tracio.start({ publicKey }).get();
    return { id: visitor_id, total: performance.now() - started };
}"""
FINGERPRINTJS = """async () => {
    const started = performance.now();
    const agent = await FingerprintJS.load({ monitoring: false });
    const loaded = performance.now();
    const { visitorId } = await agent.get();
    return { id: visitorId, total: performance.now() - started, get: performance.now() - loaded };
}"""


def install_fingerprintjs() -> str:
    """Install the locked version from npm if it is missing, and return its script."""
    folder = Path(__file__).parent
    script = folder / "node_modules/@fingerprintjs/fingerprintjs/dist/fp.min.js"
    if not script.exists():
        command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
    return script.read_text()


def compare_changes(browser: Browser, server: Tracio, our_page: str, their_page: str) -> bool:
    """Print which IDs survive each change. Return whether tracio's survived all."""

    def ids(public_key: str, setup: Setup) -> tuple[str, str]:
        with visit(browser, our_page, setup) as page:
            ours = page.evaluate(TRACIO, public_key)["id"]
        with visit(browser, their_page, setup) as page:
            return ours, page.evaluate(FINGERPRINTJS)["id"]

    # A site per change, so that no second visit teaches the server about another.
    keys = {change: server.add_site(f"change-{index}").public_key for index, change in enumerate(CHANGES)}
    before = {change: ids(keys[change], USUAL) for change in CHANGES}
    time.sleep(CLAIM_WINDOW_S)

    print(f"{'Storage cleared, and':<24}{'tracio':<10}FingerprintJS")
    kept = []
    for change, setup in CHANGES.items():
        ours, theirs = (old == new for old, new in zip(before[change], ids(keys[change], setup), strict=True))
        print(f"{change:<24}{'same ID' if ours else 'NEW ID':<10}{'same ID' if theirs else 'NEW ID'}")
        kept.append((ours, theirs))
    our_count, their_count = (sum(column) for column in zip(*kept, strict=True))
    print(f"{f'survived, of {len(CHANGES)}':<24}{our_count:<10}{their_count}")
    return our_count == len(CHANGES)


def compare_times(browser: Browser, server: Tracio, our_page: str, their_page: str, rounds: int) -> bool:
    """Print median times of a first call in a new tab. Return whether the agent's is within its budget."""
    public_key = server.add_site("timing").public_key

    def first_call(url: str, script: str) -> dict[str, float]:
        with visit(browser, url) as page:
            page.wait_for_timeout(SETTLE_MS)
            times: dict[str, float] = page.evaluate(script, public_key)
            return times

    results = [(first_call(our_page, TRACIO), first_call(their_page, FINGERPRINTJS)) for _ in range(rounds)]
    our_ms = statistics.median(ours["total"] for ours, _ in results)
    total_ms = statistics.median(theirs["total"] for _, theirs in results)
    get_ms = statistics.median(theirs["get"] for _, theirs in results)
    print(f"\nFirst call in a new tab with empty storage, median of {rounds} alternating rounds")
    print(f"{'tracio get(), with the round trip':<36}{our_ms:6.1f} ms")
    print(f"{'FingerprintJS load() + get()':<36}{total_ms:6.1f} ms   ratio {our_ms / total_ms:.2f}", end="")
    print(f" (at most {MAX_TIME_RATIO})")
    print(f"{'FingerprintJS get() alone':<36}{get_ms:6.1f} ms   ratio {our_ms / get_ms:.2f}")
    return our_ms <= MAX_TIME_RATIO * total_ms


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m perf.browsers", description=__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="timed calls of each library (default: %(default)s)")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    fingerprintjs = install_fingerprintjs()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Tracio(Path(scratch) / "data") as server,
        Pages() as pages,
        sync_playwright() as playwright,
        playwright.chromium.launch(**launch_options()) as browser,
    ):
        our_page = pages.add_page(f"{server.url}/v1/agent.js")
        their_page = pages.add_page(pages.add_file("/fingerprintjs.js", fingerprintjs, "text/javascript"))
        print(f"Chromium {browser.version}; the changes are emulated\n")
        stable = compare_changes(browser, server, our_page, their_page)
        fast = compare_times(browser, server, our_page, their_page, rounds)
    return 0 if stable and fast else 1


if __name__ == "__main__":
    sys.exit(main())
