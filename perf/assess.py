"""What judging risk adds to a token visit, with simulated address data of the public files' size."""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from array import array
from pathlib import Path
from typing import Any

import pyximport  # type: ignore[import-untyped]

from perf.load import OUT
from perf.report import print_table
from tests.harness import devices, ipdata
from tracio import envelope
from tracio._core.base.meters import CELLS, Meters
from tracio._core.risk.addresses import AddressData
from tracio._core.risk.bots import KnownBots
from tracio._core.risk.findings import Scorer
from tracio.addresses.intake import from_files, import_data
from tracio.addresses.kinds import KINDS
from tracio.addresses.loader import Loader
from tracio.signals import PROBES, Asked

BROWSERS = 1000
_HINTS = {"Win32": b'"Windows"', "Linux armv81": b'"Android"'}


def compiled_loop() -> Any:
    """Always anew, since it depends on the layout of the package's structs."""
    with tempfile.TemporaryDirectory() as folder:
        pyximport.install(build_dir=folder, language_level=3)
        return __import__("perf.assess_loop").assess_loop


def load(directory: Path, scale: float) -> tuple[AddressData, KnownBots]:
    for kind, path in ipdata.simulate(OUT / "ipdata", scale).items():
        import_data(directory, KINDS[kind], from_files([path]), print)
    loaded: list[tuple[AddressData, KnownBots]] = []
    asyncio.run(Loader(directory, (), lambda *judges: loaded.append(judges)).catch_up())
    return loaded[-1]


def browsers(loop: Any, probes: dict[str, Any]) -> list[tuple[list[bytes], Any]]:
    made = []
    for signals in (devices.in_full(devices.anyone(number)) for number in range(BROWSERS)):
        hint, languages = _HINTS.get(signals["platform"]), ",".join(signals["languages"]).encode()
        brands = hint and b'"Not=A?Brand";v="24", "Google Chrome";v="150", "Chromium";v="150"'
        headers = loop.sender(signals["user_agent"].encode(), languages, brands, hint)
        made.append((envelope.to_records(signals | probes), headers))
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="of the data; making it first takes some minutes")
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--visits", type=int, default=50_000, help="in a round")
    arguments = parser.parse_args()
    loop, dice = compiled_loop(), random.Random(0)
    plain, probed, watched = (
        browsers(loop, {probe.name: False for probe in PROBES if probe.asked in asked})
        for asked in ([], [Asked.ALWAYS], [Asked.ALWAYS, Asked.WATCHING])
    )
    scoring = Scorer({}), Meters(memoryview(array("q", [0] * CELLS)))

    def addresses(count: int) -> list[bytes]:
        return [loop.packed(ipdata.address(dice).encode()) for _ in range(count)]

    def time_us(visitors: Any, sources: list[bytes], *judges: Any) -> tuple[float, int]:
        joined, start = b"".join(sources), time.thread_time()
        placed = loop.run(visitors, joined, *judges)
        return 1e6 * (time.thread_time() - start) / len(sources), placed

    with tempfile.TemporaryDirectory() as folder:
        data, regulars = load(Path(folder), arguments.scale), addresses(10_000)
        rounds: dict[str, list[tuple[float, float]]] = {}
        for _ in range(arguments.rounds):
            strangers = addresses(arguments.visits)
            for name, visitors, sources, judges in (
                ("none", probed, strangers, (AddressData(), KnownBots())),
                ("none; with the signs of input", watched, strangers, (AddressData(), KnownBots())),
                ("all; 10,000 addresses", probed, dice.choices(regulars, k=arguments.visits), data),
                ("all; no address twice", probed, strangers, data),
            ):
                without, _ = time_us(plain, sources, None, None, None, None)
                judged, placed = time_us(visitors, sources, *judges, *scoring)
                if placed != len(sources) * (judges is data):
                    raise RuntimeError(f"{placed} of {len(sources)} visits had a place")
                rounds.setdefault(name, []).append((judged - without, without))
    rows = []
    for name, own in rounds.items():
        added, without = map(statistics.median, zip(*own, strict=True))
        rows.append([name, f"{added:.2f}", f"{added / without:.2f}"])
    header = ["address data", "added µs", "of normalizing and packing"]
    print_table("Judging a token visit (simulated data; medians of CPU time)", header, rows)


if __name__ == "__main__":
    main()
