"""Deployments under steady traffic, on which chaos.py causes its faults."""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import numpy as np

from perf.load import DEGRADED, MIX, OTHER_ID, RETURNING, WITH_TOKEN, Crowd, Outcomes, percentile
from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse
from tracio.control.settings import Settings
from tracio.control.vault import Vault

VISITORS = 12_000
RATE = 2000
LEAD_S, FAULT_S, SLICE_S = 0.5, 2.0, 3.0

Fault = Callable[[], AbstractContextManager[object]]


class Stage:
    def __init__(self, stack: ExitStack, clickhouse: ClickHouse, data_dir: Path, *flags: str) -> None:
        """Its log and its crowd are kept beside ClickHouse's files, since its own disk may fill."""
        self._clickhouse, self._database, beside = clickhouse, data_dir.name, clickhouse.log_path.parent
        self.server = Tracio(data_dir, *flags, "--clickhouse", clickhouse.url(self._database), workers=None)
        self.server.log_path = beside / f"{self._database}.log"
        stack.enter_context(self.server)
        site = self.server.add_site()
        self.crowd = Crowd(beside / f"{self._database}.crowd", self.server.port, site.public_key, VISITORS, True)
        self._site_id = Vault(Settings(data_dir=str(data_dir))).current().site(site.name).id

    def stored(self) -> tuple[int, int]:
        """The crowd's rows, and distinct events, once the spool has drained."""
        time.sleep(0.5)
        eventually(lambda: not any((self.server.data_dir / "spool").glob("*.batch")), 120)
        rows, events = self._clickhouse.query(
            "SELECT count(), uniqExact(visitor_id, timestamp, suffix) "
            f"FROM {self._database}.events WHERE site = {self._site_id}"
        )[0]
        return rows, events

    def run(self, name: str, fault: Fault, hold_s: float = FAULT_S) -> list[object]:
        """Traffic runs in slices, from before the fault until a whole slice after it."""
        before, is_over = self.stored(), threading.Event()

        def drive() -> Outcomes:
            slices = []
            while not is_over.is_set():
                slices.append(self.crowd.paced(MIX, RATE, SLICE_S))
            return np.concatenate([*slices, self.crowd.paced(MIX, RATE, SLICE_S)])

        with ThreadPoolExecutor(1) as pool:
            traffic = pool.submit(drive)
            try:
                time.sleep(LEAD_S)
                with fault():
                    time.sleep(hold_s)
            finally:
                is_over.set()
        return self.row(name, traffic.result(), before)

    def row(self, name: str, outcomes: Outcomes, before: tuple[int, int]) -> list[object]:
        rows, events = (after - earlier for after, earlier in zip(self.stored(), before, strict=True))
        status, changed = outcomes["status"], outcomes["flags"] & OTHER_ID != 0
        counts = [
            len(outcomes),
            (outcomes["flags"] & DEGRADED != 0).sum(),
            (status == 503).sum(),
            ((status != 200) & (status != 503)).sum(),
            (changed & (outcomes["kind"] == WITH_TOKEN)).sum(),
            (changed & (outcomes["kind"] == RETURNING)).sum(),
            max((status == 200).sum() - events, 0),
            rows - events,
        ]
        print(f"Done: {name}", *counts, f"{percentile(outcomes, 99):.1f}", file=sys.stderr)
        return [name, *(f"{count:,}" for count in counts), percentile(outcomes, 99)]
