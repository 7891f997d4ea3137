"""Counts of decisions: each decider's in shared memory, and their sum for Prometheus."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import get_args

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from tracio._core.base.meters import BOUNDS_S
from tracio.base.shared_memory import DeciderCells
from tracio.decisions.policy import ALREADY_USED, EXPIRED, NO_EVENT, REPLAYED, UNKNOWN_EVENT
from tracio.decisions.series import Series, totals
from tracio.decisions.shapes import Answer
from tracio.events.shapes import Outcome

_EVENT_FAULTS = (UNKNOWN_EVENT, REPLAYED, ALREADY_USED, EXPIRED, NO_EVENT)


class DecisionMeters:
    def __init__(self, cells: DeciderCells) -> None:
        self.cells = cells
        self._count, self._faults, self._bins = Series(cells.series).count, cells.event_faults, cells.time_bins

    def count(self, answer: Answer, took_s: float, site_id: int) -> None:
        self._count((site_id, answer.action or "", answer.decision))
        if answer.reasons or answer.shadow:
            for reason in (*answer.reasons, *answer.shadow):
                self._count((site_id, reason.code, "rule"))
        self._bins[bisect_left(BOUNDS_S, took_s)] += 1
        self.cells.total_us += round(took_s * 1e6)
        if answer.degraded or answer.failed:
            self.cells.degraded += answer.degraded
            self.cells.rule_failures += len(answer.failed)
        if not answer.first_use:
            for index, reason in enumerate(_EVENT_FAULTS):
                self._faults[index] += reason in answer.reasons


class DecisionCollector(Collector):
    def __init__(self, deciders: Sequence[DeciderCells]) -> None:
        self._deciders = deciders

    def collect(self) -> Iterator[Metric]:
        yield from self._series()
        faults = CounterMetricFamily(
            "tracio_event_faults", "Decisions whose event ID was of no use.", labels=["reason"]
        )
        for reason, total in zip(_EVENT_FAULTS, self._sums("event_faults"), strict=True):
            faults.add_metric([reason.code], total)
        yield faults
        for name, about, cell in (
            ("decisions_unanswered", "Decisions that could not be given.", "unanswered"),
            ("decisions_degraded", "Decisions given while Redis lacked data, or the disk was full.", "degraded"),
            ("decisions_dropped", "Refused event IDs beyond those that are recorded each minute.", "dropped"),
            ("rule_failures", "Rules that could not be worked out for a decision.", "rule_failures"),
        ):
            yield CounterMetricFamily(f"tracio_{name}", about, sum(getattr(each, cell) for each in self._deciders))
        buckets = list(zip(map(floatToGoString, BOUNDS_S), accumulate(self._sums("time_bins")), strict=True))
        total_s = sum(each.total_us for each in self._deciders) / 1e6
        yield HistogramMetricFamily("tracio_decision_seconds", "Time to decide.", buckets, total_s)

    def _series(self) -> Iterator[Metric]:
        whole = CounterMetricFamily("tracio_decisions", "Decisions that were given.", labels=["decision"])
        by_site = CounterMetricFamily("tracio_site_decisions", "By site.", labels=["site", "action", "decision"])
        matches = CounterMetricFamily("tracio_rule_matches", "Rules' and other reasons.", labels=["site", "rule"])
        outcomes = Counter[str]()
        for (site_id, name, kind), total in totals(each.series for each in self._deciders).items():
            outcomes[kind] += total
            if kind == "rule":
                matches.add_metric([str(site_id), name], total)
            else:
                by_site.add_metric([str(site_id), name, kind], total)
        for outcome in get_args(Outcome):
            whole.add_metric([outcome], outcomes[outcome])
        yield from (whole, by_site, matches)

    def _sums(self, cell: str) -> list[int]:
        return list(map(sum, zip(*(getattr(each, cell) for each in self._deciders), strict=True)))
