"""This host's decisions, for Prometheus."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import get_args

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from tracio._core.base.meters import BOUNDS_S
from tracio.base.shared_memory import WorkerCells
from tracio.decisions.shapes import Answer
from tracio.events.shapes import Outcome


class DecisionMeters(Collector):
    def __init__(self, cells: WorkerCells) -> None:
        self.unanswered = 0
        self._cells = cells
        self._outcomes = dict.fromkeys(get_args(Outcome), 0)
        self._degraded = self._rule_failures = 0
        self._bins, self._total_s = [0] * len(BOUNDS_S), 0.0

    def count(self, answer: Answer, took_s: float) -> None:
        self._outcomes[answer.decision] += 1
        self._degraded += answer.degraded
        self._rule_failures += len(answer.failed)
        self._bins[bisect_left(BOUNDS_S, took_s)] += 1
        self._total_s += took_s

    def collect(self) -> Iterator[Metric]:
        decisions = CounterMetricFamily("tracio_decisions", "Decisions that were given.", labels=["decision"])
        for outcome, count in self._outcomes.items():
            decisions.add_metric([outcome], count)
        yield decisions
        for name, about, value in (
            ("decisions_unanswered", "Decisions that could not be given.", self.unanswered),
            ("decisions_degraded", "Decisions given while Redis lacked data.", self._degraded),
            ("decisions_dropped", "Decisions not recorded, for a full spool or disk.", self._cells.events_dropped),
            ("rule_failures", "Rules that could not be worked out for a decision.", self._rule_failures),
        ):
            yield CounterMetricFamily(f"tracio_{name}", about, value)
        buckets = list(zip(map(floatToGoString, BOUNDS_S), accumulate(self._bins), strict=True))
        yield HistogramMetricFamily("tracio_decision_seconds", "Time to decide.", buckets, self._total_s)
