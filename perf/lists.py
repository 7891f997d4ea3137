"""Lists at a million simulated entries, beside a thousand, and twenty rules: what each costs a decision."""

import argparse
import random
import socket
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from perf.journal import PATIENCE_S, SMALL, compared, medians, seconds
from perf.report import print_table
from tests.harness.processes import eventually
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.control.sites import add_site
from tracio.decisions.lists.entries import Draft
from tracio.decisions.lists.matcher import Matcher
from tracio.decisions.lists.store import SiteLists
from tracio.decisions.rules import RuleSet
from tracio.stores.journal import stream
from tracio.stores.journal.store import Journal

CALLS = 200
PREFIXES = (32,) * 12 + (30, 28, 24, 20)
_WHEN = (
    'action == "signup" && visitor.accounts > {}',
    'event.bot == "bad" || event.suspect_score > {}',
    '"finding_{}" in findings',
    "address.decisions.one_hour > {} && event.vpn",
)
TWENTY_RULES = "".join(
    f"[[rule]]\nid = 'rule-{number}'\nthen = 'review'\nwhen = '{_WHEN[number % 4].format(10**9 + number)}'\n"
    for number in range(20)
)


def drafts(count: int) -> Iterator[Draft]:
    """Visitors, accounts, addresses and ranges of four sizes. The addresses are multicast ones, which no visit has."""
    chance = random.Random(1)
    for number in range(count):
        if number % 3 == 0:
            yield Draft("block", "visitor", chance.randbytes(10).hex(), "simulated")
        elif number % 3 == 1:
            yield Draft("trust" if number % 10 == 0 else "block", "account", f"listed-{number}", "simulated")
        else:
            address = socket.inet_ntoa((0xE << 28 | chance.getrandbits(28)).to_bytes(4))
            yield Draft("block", "address", f"{address}/{chance.choice(PREFIXES)}", "simulated").checked()


def fill(directory: Path, site_name: str, count: int) -> None:
    """With or without a server on that data directory. Follow it with `spread` before anything is timed."""
    registry = Registry(Settings(data_dir=str(directory)))
    site = registry.latest().site(site_name)
    Journal.open(directory)
    SiteLists(registry, site.id).add_all(drafts(count))


def spread(directory: Path) -> None:
    """Waits until the running server has given its whole journal to Redis."""
    registry = Registry(Settings(data_dir=str(directory)))
    control, count = registry.latest(), Journal(directory).row("count")[0]

    def has_all(url: str) -> bool:
        return bool(
            stream.position(stream.survey(registry.nodes.client(url, control.layout.is_cluster), "").last) >= count
        )

    eventually(lambda: all(map(has_all, control.nodes.values())), PATIENCE_S)


def per_call(work: Callable[[], object]) -> float:
    started = time.thread_time()
    for _ in range(CALLS):
        work()
    return (time.thread_time() - started) / CALLS


class Host:
    def __init__(self, directory: Path, count: int) -> None:
        self.site_id = Registry(Settings(data_dir=str(directory))).edit(lambda control: add_site(control, "a"))[0].id
        self.fill_s = seconds(partial(fill, directory, "a", count))
        self.loaded, self.starting, self.steps = Matcher(directory), Matcher(directory), []
        while True:
            started, rest_s = time.thread_time(), self.loaded.step()
            self.steps.append(time.thread_time() - started)
            if rest_s:
                break
        tracemalloc.start()
        traced = Matcher(directory)
        while not traced.step():
            pass
        self.memory = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()

    def match_s(self, is_loaded: bool) -> float:
        self.loaded.step()
        match = (self.loaded if is_loaded else self.starting).match
        values = {"account": "ann", "address": "198.51.100.7", "asn": "64500", "country": "DE"}
        return per_call(lambda: match(self.site_id, values | {"visitor": random.randbytes(10).hex()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=1_000_000)
    count = parser.parse_args().entries
    with tempfile.TemporaryDirectory() as directory:
        hosts = [Host(Path(directory) / name, size) for name, size in (("small", SMALL), ("large", count))]
        rows = [
            compared(name, medians([partial(host.match_s, is_loaded) for host in hosts], 21), 1e6)
            for name, is_loaded in (("a match, µs", True), ("a match while memory is loading, µs", False))
        ]
    rows += [
        compared("loading memory, s of CPU", [sum(host.steps) for host in hosts], 1),
        compared("its longest step, ms", [max(host.steps) for host in hosts], 1e3),
        compared("memory, MB", [host.memory for host in hosts], 1e-6),
        compared("storing them, s", [host.fill_s for host in hosts], 1),
    ]
    print_table("Lists", ["", f"{SMALL:,}", f"{count:,}", "ratio"], rows)
    counts = dict.fromkeys(("decisions", "recent_accounts"), dict.fromkeys(("five_minutes", "one_hour", "one_day"), 1))
    event = {"bot": "not_detected", "suspect_score": 0, "identification": {"confidence": {"score": 0.99}}}
    inputs = {
        "action": "signup",
        "visitor": {"accounts": 1, **counts},
        "address": counts,
        "findings": [],
        "event": event,
    }
    (rules_s,) = medians([partial(per_call, partial(RuleSet.parse(TWENTY_RULES).evaluate, inputs))], 21)
    print(f"\nTwenty rules take {rules_s * 1e6:.0f} µs.")


if __name__ == "__main__":
    main()
