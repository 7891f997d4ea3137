"""Counts of decisions: each decider's in shared memory, and their sum for Prometheus."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import get_args

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from tracio._core.base.meters import BOUNDS_S
from tracio.base.shared_memory import DeciderCells
from tracio.decisions.policy import ALREADY_USED, EXPIRED, NO_EVENT, REPLAYED, UNKNOWN_EVENT
from tracio.decisions.shapes import Answer
from tracio.events.shapes import Outcome

_OUTCOMES: tuple[str, ...] = get_args(Outcome)
_EVENT_FAULTS = (UNKNOWN_EVENT, REPLAYED, ALREADY_USED, EXPIRED, NO_EVENT)


class DecisionMeters:
    def __init__(self, cells: DeciderCells) -> None:
        self.cells = cells
        self._outcomes, self._faults, self._bins = cells.outcomes, cells.event_faults, cells.time_bins

    def count(self, answer: Answer, took_s: float) -> None:
        self._outcomes[_OUTCOMES.index(answer.decision)] += 1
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
        yield self._labelled("decisions", "Decisions that were given.", "decision", _OUTCOMES, "outcomes")
        codes = [reason.code for reason in _EVENT_FAULTS]
        yield self._labelled("event_faults", "Decisions whose event ID was of no use.", "reason", codes, "event_faults")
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

    def _labelled(self, name: str, about: str, label: str, values: Sequence[str], cell: str) -> Metric:
        family = CounterMetricFamily(f"tracio_{name}", about, labels=[label])
        for value, total in zip(values, self._sums(cell), strict=True):
            family.add_metric([value], total)
        return family

    def _sums(self, cell: str) -> list[int]:
        return list(map(sum, zip(*(getattr(each, cell) for each in self._deciders), strict=True)))
