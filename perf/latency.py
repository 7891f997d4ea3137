"""Latency of the mix at fixed arrival rates, as a table and a plot."""

import numpy as np
from matplotlib.figure import Figure

from perf.load import MAX_STOCK, MIX, OUT, percentile
from perf.report import print_table
from perf.rigs import TracioRig

SHARES_OF_PEAK = (0.7, 0.1, 0.3, 0.5, 0.85)  # the one that matters most comes straight after the peak
PERCENTS = (50, 95, 99)


def measure(rig: TracioRig, share: float, peak: float, seconds: int) -> list[float]:
    """The rate, the server's CPU per request in µs, and the percentiles."""
    before = rig.cpu_s()
    outcomes = rig.crowd.paced(MIX, share * peak, seconds, stock=MAX_STOCK)
    if (outcomes["status"] != 200).any():
        raise RuntimeError(f"requests failed at {share:.0%} of the peak")
    rig.settle()
    return [
        share * peak,
        1e6 * (rig.cpu_s() - before) / len(outcomes),
        *(percentile(outcomes, percent) for percent in PERCENTS),
    ]


def report(rig: TracioRig, rounds: int, seconds: int) -> None:
    """Each round finds the peak anew, since a shared machine's speed drifts."""
    measured: dict[float, list[list[float]]] = {share: [] for share in sorted(SHARES_OF_PEAK)}
    for _ in range(rounds):
        peak = rig.run(MIX, seconds).wrk.rate
        for share in SHARES_OF_PEAK:
            measured[share].append(measure(rig, share, peak, seconds))
    low, middle, high = np.percentile(list(measured.values()), [0, 50, 100], axis=1)
    rows = [
        [f"{share:.0%}", f"{row[0]:,.0f}", *row[1:].tolist(), f"{best[3]:.1f} to {worst[3]:.1f}"]
        for share, best, row, worst in zip(measured, low, middle, high, strict=True)
    ]
    header = ["of peak", "requests/s", "CPU µs each", *(f"p{percent} ms" for percent in PERCENTS), "spread of p95"]
    print_table(f"The mix at a fixed arrival rate ({rig.name}), timed from when each request was due", header, rows)

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for column, percent in enumerate(PERCENTS, start=2):
        axes.plot(middle[:, 0], middle[:, column], marker="o", label=f"p{percent}")
        axes.fill_between(middle[:, 0], low[:, column], high[:, column], alpha=0.12)
    axes.set(xlabel="requests a second (80% token, 10% returning, 10% new)", ylabel="latency, ms", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(title="median and range of the rounds")
    figure.savefig(OUT / "latency.png", dpi=100)
    print("\nThe plot is perf/out/latency.png")
