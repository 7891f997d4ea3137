"""Latency of the mix at fixed arrival rates, as a table and a plot."""

from matplotlib.figure import Figure

from perf.load import MIX, OUT, percentile
from perf.report import print_table
from perf.rigs import TracioRig

SHARES_OF_PEAK = (0.1, 0.3, 0.5, 0.7, 0.85)
PERCENTS = (50, 95, 99)


def report(rig: TracioRig, peak: float, seconds: int) -> None:
    measured = []
    for share in SHARES_OF_PEAK:
        outcomes = rig.crowd.paced(MIX, share * peak, seconds)
        if (outcomes["status"] != 200).any():
            raise RuntimeError(f"requests failed at {share:.0%} of the peak")
        measured.append([percentile(outcomes, percent) for percent in PERCENTS])
        rig.settle()
    print_table(
        f"The mix at a fixed arrival rate ({rig.name}), timed from when each request was due",
        ["of peak", "requests/s", *(f"p{percent} ms" for percent in PERCENTS)],
        [[f"{share:.0%}", f"{share * peak:,.0f}", *row] for share, row in zip(SHARES_OF_PEAK, measured, strict=True)],
    )

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for percent, line in zip(PERCENTS, zip(*measured, strict=True), strict=True):
        axes.plot([share * peak for share in SHARES_OF_PEAK], line, marker="o", label=f"p{percent}")
    axes.set(xlabel="requests a second (80% token, 10% returning, 10% new)", ylabel="latency, ms", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(OUT / "latency.png", dpi=100)
    print("\nThe plot is perf/out/latency.png")
