"""A site's own accuracy, from the counts of its audits: for the metrics, the dashboard and `tracio score`."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from tracio._core.identity.score import CLASSES
from tracio._core.identity.tallies import ABSENCES, THRESHOLDS, Tallies

ALL = "all"
BIASES = (
    "A visit with a token is never a private window's first, and those hide or change some signals.",
    "People who keep their storage may return sooner, and change networks less, than people who clear it. Returns "
    "within an hour are left out once there are later ones, and the rows by absence show the rest of the effect.",
    "Nobody here is trying to be taken for someone new. Someone who tries is recognised less often.",
    "A match to another ID of the same device counts as a miss, so recognition is a little understated.",
    "Merges are scaled up from the links to visitors that are known to be other devices. The upper limit counts every "
    "link, also those to the device's own earlier IDs.",
    "Identical machines that share one ID unnoticed count as recognised, and not as merged.",
    "The intervals are 95% Wilson intervals. One visitor can be sampled many times, so they are somewhat too narrow.",
)
_Z = 1.96

Counts = Counter[tuple[str, str, float | None, str]]  # see Tallies.counts


class Rate(NamedTuple):
    estimate: float
    low: float
    high: float


class Rates(NamedTuple):
    visits: int
    recognised: Rate  # the search found the token's visitor
    merged: Rate  # with that visitor hidden, it linked another device
    merged_at_most: float  # it linked any other visitor

    def to_json(self) -> dict[str, Any]:
        return {
            "visits": self.visits,
            "recognised": self.recognised.estimate,
            "recognised_interval": self.recognised[1:],
            "merged": self.merged.estimate,
            "merged_interval": self.merged[1:],
            "merged_at_most": self.merged_at_most,
        }


class Estimate(NamedTuple):
    overall: Rates
    classes: dict[str, Rates]
    absences: dict[str, Rates]
    thresholds: dict[float, Rates]  # for the next visit, with the profiles that the current threshold has made
    is_from_sittings: bool  # every return came within an hour, which flatters the search

    def tables(self) -> dict[str, dict[str, Rates]]:
        return {
            "class": {ALL: self.overall, **self.classes},
            "absence": self.absences,
            "threshold": {str(threshold): rates for threshold, rates in self.thresholds.items()},
        }

    def to_json(self) -> dict[str, Any]:
        tables = {
            f"by_{title}": {name: rates.to_json() for name, rates in rows.items() if name != ALL}
            for title, rows in self.tables().items()
        }
        return {**self.overall.to_json(), **tables, "only_returns_within_an_hour": self.is_from_sittings}


def counts_of(workers: Iterable[Tallies], site: int) -> Counts:
    counts: Counts = Counter()
    for tallies in workers:
        counts.update(tallies.counts(site))
    return counts


def estimate(counts: Counts) -> Estimate | None:
    """None before the first audit."""
    classes, absences = {key[0] for key in counts}, {key[1] for key in counts}
    if not absences:
        return None
    later = absences - {ABSENCES[0]}
    basis = later or absences
    by_class = {name: _totals(counts, [name], basis) for name in CLASSES}
    return Estimate(
        overall=_rates(_totals(counts, classes, basis)),
        classes={name: _rates(totals) for name, totals in by_class.items() if totals["visits"]},
        absences={name: _rates(_totals(counts, classes, [name])) for name in ABSENCES if name in absences},
        thresholds={threshold: _rates(_totals(counts, classes, basis, threshold)) for threshold in THRESHOLDS},
        is_from_sittings=not later,
    )


def _totals(
    counts: Counts, classes: Collection[str], absences: Collection[str], threshold: float | None = None
) -> Counter[str]:
    totals: Counter[str] = Counter()
    for (device_class, absence, counted_at, name), count in counts.items():
        if device_class in classes and absence in absences and counted_at == threshold:
            totals[name] += count
    return totals


def _rates(totals: Counter[str]) -> Rates:
    """Most links in a visitor's absence go to its own earlier IDs, and only some other devices can be proved so.

    Nearly every runner-up is another device, so the share of them that can be proved says by how much to scale.
    """
    visits = totals["visits"]
    merged = linked = _wilson(totals["linked"], visits)
    if totals["strangers"]:
        proved, scale = _wilson(totals["linked_stranger"], visits), totals["others"] / totals["strangers"]
        merged = Rate(*(min(part * scale, limit) for part, limit in zip(proved, linked, strict=True)))
    return Rates(visits, _wilson(totals["found"], visits), merged, linked.estimate)


def _wilson(hits: int, trials: int) -> Rate:
    middle = (hits + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * math.sqrt(hits * (trials - hits) / trials + _Z**2 / 4) / (trials + _Z**2)
    share = hits / trials
    return Rate(share, min(max(middle - reach, 0), share), max(min(middle + reach, 1), share))


def describe(found: Estimate) -> str:
    lines = ["Every return came within an hour, so these rates are too good.", ""] if found.is_from_sittings else []
    for title, rows in found.tables().items():
        lines.append(f"{title:14}{'token visits':>13}{'recognised':>26}{'merged':>26}{'at most':>10}")
        for name, (visits, recognised, merged, at_most) in rows.items():
            rates = "{:.1%} ({:.1%} to {:.1%})".format(*recognised), "{:.2%} ({:.2%} to {:.2%})".format(*merged)
            lines.append(f"{name:14}{visits:13,}{rates[0]:>26} {rates[1]:>25}{at_most:10.2%}")
        lines.append("")
    return "\n".join([*lines, "Known biases:", *(f"- {bias}" for bias in BIASES)])
