"""The shared memory's counters, summed over the workers, for Prometheus and the dashboard."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from tracio._core.base.meters import BOUNDS_S, STAGES
from tracio._core.events.table import MATCHES
from tracio._core.risk.table import POSITIONS
from tracio.base.shared_memory import SharedMemory
from tracio.control.document import Site
from tracio.identity.estimate import ALL, Rate, counts_of, estimate
from tracio.stores.clickhouse.database import Database
from tracio.stores.journal.erasures import ErasureLog
from tracio.stores.journal.store import JournalUnavailable
from tracio.webhooks.queue import read_delivery_counts

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
OUTCOMES = (*MATCHES, "bad_request", "rate_limited", "unavailable", "internal_error")


class StageTimes(NamedTuple):
    bins: list[int]  # one for each of BOUNDS_S
    total_s: float

    def quantile_s(self, fraction: float) -> float | None:
        """Interpolated within its bin, as Prometheus does. The last bin has no end, and gives its start."""
        rank, lower = fraction * sum(self.bins), 0.0
        if not rank:
            return None
        for upper, count in zip(BOUNDS_S[:-1], self.bins, strict=False):
            if rank <= count:
                return lower + (upper - lower) * rank / count
            rank, lower = rank - count, upper
        return lower


def counters(shared: SharedMemory) -> Counter[str]:
    totals: Counter[str] = Counter()
    for meters in shared.meters:
        totals.update(meters.counters())
    return totals


def stage_times(shared: SharedMemory, stage: str) -> StageTimes:
    bins, totals = zip(*(meters.histogram(stage) for meters in shared.meters), strict=True)
    return StageTimes([sum(counts) for counts in zip(*bins, strict=True)], sum(totals))


class HostCollector(Collector):
    def __init__(self, shared: SharedMemory, database: Database) -> None:
        self._shared = shared
        self._database = database

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        shared, host, counted = self._shared, self._shared.host, counters(self._shared)
        requests = CounterMetricFamily("tracio_requests", "Identification requests.", labels=["outcome"])
        for outcome in OUTCOMES:
            requests.add_metric([outcome], counted[outcome])
        yield requests
        findings = CounterMetricFamily("tracio_findings", "Visits with each finding of risk.", labels=["code"])
        for code, position in POSITIONS.items():
            findings.add_metric([code], sum(meters.finding_count(position) for meters in shared.meters))
        yield findings
        yield self._stages()
        for name, about, value in (
            ("degraded", "Answers given without Redis.", counted["degraded"]),
            ("replayed", "Requests that had been seen before.", counted["replayed"]),
            ("shed", "Requests that got 503 because a worker was short of CPU.", counted["shed"]),
            ("redis_commands", "Commands that workers sent to Redis.", counted["redis_commands"]),
            ("redis_errors", "Redis commands that failed or timed out.", counted["redis_errors"]),
            ("redis_disconnects", "Redis connections that were lost.", counted["redis_disconnects"]),
            ("events_spooled", "Events written to the spool.", shared.total("events_spooled")),
            (
                "events_dropped",
                "Events lost to a full spool, or a full or failing disk.",
                shared.total("events_dropped"),
            ),
            ("events_written", "Events inserted into ClickHouse.", host.events_written),
            ("events_rejected", "Events that ClickHouse refused, and that were set aside.", host.events_rejected),
            ("events_erased", "Events taken out of the spool by an erasure.", host.events_erased),
            ("spool_files_set_aside", "Spool files that could not be read.", host.spool_files_set_aside),
            ("insert_failures", "Inserts that failed and will be retried.", host.insert_failures),
            ("query_rows_read", "Rows that ClickHouse read to answer queries.", self._database.rows_read),
        ):
            yield CounterMetricFamily(f"tracio_{name}", about, value)
        for name, about, value in (
            ("redis_nodes_down", "Redis nodes that a worker cannot reach.", nodes_down(shared)),
            ("connections", "Open connections on the public port.", shared.total("connections")),
            ("requests_in_flight", "Requests that wait for Redis.", shared.total("in_flight")),
            ("spool_bytes", "Events that wait on disk for ClickHouse.", shared.spool_bytes),
            ("disk_free_bytes", "Room on the data directory's disk.", host.disk_free_bytes),
            ("disk_floor_bytes", "With less room than this, events are dropped.", host.disk_floor_bytes),
            ("profiles_unsaved", "1 while the private Redis has no room for its file.", host.profiles_unsaved),
            ("last_insert_timestamp_seconds", "When ClickHouse last took events.", host.last_insert_ms / 1000),
        ):
            yield GaugeMetricFamily(f"tracio_{name}", about, value)

    def _stages(self) -> Metric:
        family = HistogramMetricFamily("tracio_stage_seconds", "Time in each stage of a request.", labels=["stage"])
        for stage in STAGES:
            times = stage_times(self._shared, stage)
            buckets = list(zip(map(floatToGoString, BOUNDS_S), accumulate(times.bins), strict=True))
            family.add_metric([stage], buckets, times.total_s)
        return family


class AuditCollector(Collector):
    def __init__(self, shared: SharedMemory, sites: Iterable[Site]) -> None:
        self._tallies = shared.tallies
        self._sites = sites

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        begun = CounterMetricFamily("tracio_audits_begun", "Token visits picked to test the search.", labels=["site"])
        counted = CounterMetricFamily(
            "tracio_audits", "What those tests found.", labels=["site", "class", "absence", "count"]
        )
        labels = ["site", "class", "threshold", "value"]
        recognised = GaugeMetricFamily("tracio_accuracy_recognised", "Returns that the search finds.", labels=labels)
        merged = GaugeMetricFamily("tracio_accuracy_merged", "New devices that it gives another's ID.", labels=labels)
        for site in self._sites:
            counts, number = counts_of(self._tallies, site.id), str(site.id)  # no key guards this page, so no names
            begun.add_metric([number], sum(tallies.begun(site.id) for tallies in self._tallies))
            for (device_class, absence, threshold, name), count in counts.items():
                if threshold is None:
                    counted.add_metric([number, device_class, absence, name], count)
            if (found := estimate(counts)) is None:
                continue
            rows = [(name, "current", rates) for name, rates in {ALL: found.overall, **found.classes}.items()]
            rows += [(ALL, str(threshold), rates) for threshold, rates in found.thresholds.items()]
            for device_class, label, rates in rows:
                for family, rate in ((recognised, rates.recognised), (merged, rates.merged)):
                    for part, value in zip(Rate._fields, rate, strict=True):
                        family.add_metric([number, device_class, label, part], value)
        yield from (begun, counted, recognised, merged)


class ErasureCollector(Collector):
    """It reads a file, so keep it off the event loop."""

    def __init__(self, erasures: ErasureLog) -> None:
        self._erasures = erasures

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        with suppress(JournalUnavailable):  # the purger reports it
            total, overdue = self._erasures.waiting()
            yield GaugeMetricFamily("tracio_erasures_pending", "Erasures whose data is not yet deleted.", total)
            yield GaugeMetricFamily("tracio_erasures_overdue", "Those of them that are over a minute old.", overdue)


class WebhookCollector(Collector):
    """It reads a file, so keep it off the event loop."""

    def __init__(self, shared: SharedMemory, directory: Path) -> None:
        self._shared = shared
        self._directory = directory

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        dropped = sum(cells.dropped for cells in self._shared.inboxes)
        yield GaugeMetricFamily(
            "tracio_webhook_inbox_bytes", "What waits for the webhook sender.", self._shared.inbox_bytes
        )
        yield CounterMetricFamily("tracio_webhook_inbox_dropped", "Events and decisions that it never saw.", dropped)
        try:
            tallies = read_delivery_counts(self._directory)
        except sqlite3.Error:  # the webhook sender reports it
            return
        for kind, name, about in (
            (GaugeMetricFamily, "waiting", "Deliveries that wait for a receiver."),
            (GaugeMetricFamily, "waiting_bytes", "The size of those deliveries."),
            (CounterMetricFamily, "delivered", "Deliveries that a receiver took."),
            (CounterMetricFamily, "failed_attempts", "Attempts that failed."),
            (CounterMetricFamily, "dropped", "Deliveries lost to a full backlog or disk."),
            (CounterMetricFamily, "expired", "Deliveries given up after a day."),
            (CounterMetricFamily, "filter_failures", "Times that a filter could not be worked out."),
        ):
            family = kind(f"tracio_webhook_{name}", about, labels=["webhook"])
            for webhook_id, tally in tallies.items():
                family.add_metric([webhook_id], getattr(tally, name))
            yield family


def nodes_down(shared: SharedMemory) -> int:
    """Every worker reaches for the same nodes, so a sum would count each several times."""
    return max(int(worker.redis_nodes_down) for worker in shared.workers)
