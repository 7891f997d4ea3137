"""Have tools and people fill in a form, open it with browsers that nothing drives, and compare with BotD."""

import argparse
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from perf.report import print_table
from perf.risk_kit import hands
from perf.risk_kit.subjects import HUMANIZERS, INSTALLED, TOOLS, UNDRIVEN, chromium, firefox, tool
from perf.risk_kit.trial import Outcome, codes, run_trial, signs, trial
from tests.harness.processes import program
from tests.harness.server import Site, Tracio

DEVTOOLS_WAIT_MS = 10_000  # they attach well after the page has loaded
# Each group's subjects, and whether they are all to be caught, or none.
GROUPS = {
    "Headless": ({name: tool(name, "headless") for name in TOOLS}, True),
    "With a window": ({name: tool(name, "window") for name in TOOLS}, True),
    "Humanizers": ({name: tool(name, "window") for name in HUMANIZERS}, True),
    "Nothing drives them": (UNDRIVEN, False),
}
# Each trial adds a visitor at one address.
_OF_THE_BENCHMARK = {"address_burst", "network_burst"}


def verdict(event: dict[str, Any]) -> str:
    words = {"bot": event.get("bot") == "bad", "tampering": event.get("tampering")}
    words["input"] = "automated_input" in codes(event)
    return ", ".join(word for word, holds in words.items() if holds) or "-"


def print_group(title: str, outcomes: dict[str, Outcome]) -> list[bool]:
    """Returns whether each verdict was a catch."""
    rows = []
    for name, ((default, deep), botd, _) in outcomes.items():
        found = ", ".join(f"`{code}`" for code in codes(deep) if code not in {*_OF_THE_BENCHMARK, *signs(deep)})
        rows.append([name, "bot" if botd else "-", verdict(default), verdict(deep), found, ", ".join(signs(deep))])
    counts = [sum(row[column] != "-" for row in rows) for column in (1, 2, 3)]
    total = [f"**Caught, of {len(outcomes)}**", *(f"**{count}**" for count in counts), "", ""]
    header = ["", "BotD", "Default probes", "Deep probes", "Findings with deep probes", "Signs of input"]
    print_table(title, header, [*rows, total])
    return [cell != "-" for row in rows for cell in row[2:4]]


def print_hands(title: str, outcomes: dict[str, Outcome]) -> bool:
    """Returns whether none was caught."""
    if empty := [name for name, outcome in outcomes.items() if not all(outcome.typed)]:
        raise RuntimeError(f"the input missed a field: {', '.join(empty)}")
    alike = Counter(
        (name.partition(" #")[0], verdict(each.events[0]), *signs(each.events[0])) for name, each in outcomes.items()
    )
    rows = [[name, count, caught, ", ".join(shown)] for (name, caught, *shown), count in alike.items()]
    print_table(title, ["", "Forms", "Verdict", "Signs of input"], rows)
    return all(verdict(outcome.events[0]) == "-" for outcome in outcomes.values())


def honest_ways(server: Tracio, site: Site) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    for browser, subject in (("Chromium", chromium()), ("Firefox", firefox())):
        with trial(subject, server, [site], form=1, by_hand=1) as started:
            outcomes |= {f"{browser}, {way}": outcome for way, outcome in hands.honest_ways(started)}
    return outcomes


def people(server: Tracio, site: Site, path: Path) -> dict[str, Outcome]:
    with trial(chromium(), server, [site], form=1, by_hand=1) as started:
        return {
            f"person #{user}": hands.replay(started, random.Random(user).choices(gestures, k=3))
            for user, gestures in hands.read_people(path).items()
        }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m perf.risk", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only the groups or subjects whose name holds one")
    parser.add_argument("--people", type=Path, metavar="FILE", help="recorded gestures to replay: see hands.py")
    arguments = parser.parse_args()

    def is_wanted(name: str) -> bool:
        return not arguments.names or any(part.lower() in name.lower() for part in arguments.names)

    botd = (INSTALLED / "node_modules/@fingerprintjs/botd/dist/botd.esm.js").read_text()
    for browser in ("chromium", "firefox-esr"):
        print(subprocess.run([program(browser), "--version"], capture_output=True, text=True).stdout.strip())
    met = {}
    with tempfile.TemporaryDirectory() as scratch, Tracio(Path(scratch) / "data", workers=1) as server:
        sites = server.add_site("default"), server.add_site("deep")
        server.cli("site", "set", "deep", "--deep-probes")
        for title, (subjects, are_tools) in GROUPS.items():
            outcomes = {}
            for name in filter(lambda name: is_wanted(f"{title}: {name}"), subjects):
                query = {"form": 1} if are_tools else {"wait_ms": DEVTOOLS_WAIT_MS * ("DevTools" in name)}
                outcomes[name] = run_trial(subjects[name], server, sites, botd, **query)
                if are_tools and not any(outcomes[name].typed):
                    raise RuntimeError(f"{name} sent the form empty, so its typing was not judged")
            if outcomes:
                met[title] = set(print_group(title, outcomes)) == {are_tools}
        if is_wanted(title := "Honest ways of input"):
            met[title] = print_hands(title, honest_ways(server, sites[0]))
        if is_wanted(title := "People") and arguments.people:
            met[title] = print_hands(title, people(server, sites[0], arguments.people))
    for title in (title for title, is_met in met.items() if not is_met):
        print(f"\nA verdict is wrong: {title}")
    return 0 if all(met.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
