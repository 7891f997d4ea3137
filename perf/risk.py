"""Open a page with automation tools and with browsers that nothing drives, and compare the verdicts with BotD's."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from perf.report import print_table
from perf.risk_kit.subjects import INSTALLED, TOOLS, UNDRIVEN, tool
from perf.risk_kit.trial import Outcome, codes, is_caught, run_trial
from tests.harness.processes import program
from tests.harness.server import Tracio

DEVTOOLS_WAIT_MS = 10_000  # they attach well after the page has loaded
# Each group's subjects, and how many of them deep probes must catch.
GROUPS = {
    "Headless": ({name: tool(name, "headless") for name in TOOLS}, range(9, 10)),
    "With a window": ({name: tool(name, "window") for name in TOOLS}, range(6, 10)),
    "Nothing drives them": (UNDRIVEN, range(1)),
}
# Each trial adds a visitor at one address.
_OF_THE_BENCHMARK = {"address_burst", "network_burst"}


def verdict(event: dict[str, Any]) -> str:
    words = [*(["bot"] if event.get("bot") == "bad" else []), *(["tampering"] if event.get("tampering") else [])]
    return ", ".join(words) or "-"


def print_group(title: str, outcomes: dict[str, Outcome]) -> int:
    """Returns how many were caught with deep probes."""
    rows = []
    for name, ((default, deep), botd) in outcomes.items():
        found = ", ".join(f"`{code}`" for code in codes(deep) if code not in _OF_THE_BENCHMARK)
        rows.append([name, "bot" if botd else "-", verdict(default), verdict(deep), found])
    counts = [sum(row[column] != "-" for row in rows) for column in (1, 2, 3)]
    rows.append([f"**Caught, of {len(outcomes)}**", *(f"**{count}**" for count in counts), ""])
    print_table(title, ["", "BotD", "Default probes", "Deep probes", "Findings with deep probes"], rows)
    return sum(is_caught(outcome.events[1]) for outcome in outcomes.values())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m perf.risk", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only the subjects whose name holds one of these")
    names = parser.parse_args().names
    botd = (INSTALLED / "node_modules/@fingerprintjs/botd/dist/botd.esm.js").read_text()
    for browser in ("chromium", "firefox-esr"):
        print(subprocess.run([program(browser), "--version"], capture_output=True, text=True).stdout.strip())
    missed = []
    with tempfile.TemporaryDirectory() as scratch, Tracio(Path(scratch) / "data", workers=1) as server:
        sites = server.add_site("default"), server.add_site("deep")
        server.cli("site", "set", "deep", "--deep-probes")
        for title, (subjects, required) in GROUPS.items():
            outcomes = {
                name: run_trial(subject, server, sites, botd, DEVTOOLS_WAIT_MS if "DevTools" in name else 0)
                for name, subject in subjects.items()
                if not names or any(part.lower() in name.lower() for part in names)
            }
            if outcomes and print_group(title, outcomes) not in required and not names:
                missed.append(title)
    for title in missed:
        print(f"\nThe required count was missed: {title}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
