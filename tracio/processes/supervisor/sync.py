"""Exchanges the control document and the journal with Redis twice a second, and renews this host's lease."""

import logging
import time
from collections.abc import Iterator

from tracio.addresses.proxy_watch import AddressWatch
from tracio.base.errors import OperatorError
from tracio.base.logs import Throttle
from tracio.base.periodic import Periodic
from tracio.base.shared_memory import SharedMemory
from tracio.control.document import PRIVATE_URL
from tracio.control.nodes import Client, remember_members
from tracio.control.registry import KEY, Registry, publish
from tracio.control.vault import HEADER_BYTES, header_of, is_outdated
from tracio.events.ingest.spool import Spool
from tracio.migrations import m0004_redis, m0006_visitors
from tracio.processes.supervisor.other_hosts import OtherHosts
from tracio.stores.journal.exchange import Exchange
from tracio.stores.journal.store import Journal
from tracio.stores.redis import leases
from tracio.stores.redis.conversion import CONVERTING, UNCONVERTED, Unconverted

log = logging.getLogger(__name__)

INTERVAL_S = 0.5
CONVERTING_S = 1.0  # of a round


class Sync(Periodic):
    def __init__(self, registry: Registry, shared: SharedMemory) -> None:
        super().__init__("sync", self._round, INTERVAL_S)
        self._registry = registry
        self._shared = shared
        self._has_served = (registry.settings.directory / "spool").exists()
        self._exchange = Exchange(Journal.open(registry.settings.directory), registry.vault.current().journal_key)
        self._others = OtherHosts(registry.settings.directory, shared.host)
        self._last_written: dict[Client, bytes | None] = {}
        self._conversions: dict[Client, Iterator[None]] = {}
        self._complaints = Throttle()
        self._is_converting = self._had_lapsed = False
        self._addresses = AddressWatch(shared, registry.settings.directory)

    def _round(self) -> float | None:
        self.sync()
        self._addresses.look()
        return 0 if self._is_converting else None

    def stop(self, timeout_s: float | None = None) -> None:
        super().stop(timeout_s)
        control = self._registry.vault.current()
        has_unsent = bool(Spool(self._registry.settings.directory).oldest_ms())

        def leave(client: Client) -> None:
            if has_unsent:
                self._renew(client, control.revision, is_last=True)
            else:
                leases.release(client, self._others.own_name)

        self._registry.nodes.on_each(control.nodes, control.layout.is_cluster, leave)

    def _renew(self, client: Client, revision: int, *, is_last: bool = False) -> None:
        progress = self._exchange.position(client), self._shared.host.written_until_ms
        self._last_written[client] = leases.renew(client, self._others.own_name, revision, *progress, is_last=is_last)

    def sync(self) -> None:
        """Whatever goes wrong, the next sync tries again."""
        try:
            failures = self._sync()
        except Exception as error:
            failures = {"this host": error}
            if self._complaints.is_due():
                is_foreseen = isinstance(error, OperatorError | OSError)
                log.error(
                    "cannot keep step with the other hosts", exc_info=not is_foreseen, extra={"reason": str(error)}
                )
        self._is_converting = any(isinstance(error, Unconverted) for error in failures.values())
        self._report_lease(failures)

    def _convert(self, client: Client) -> None:
        """Until it is done, the node counts as failed. After a real failure it starts again."""
        steps = self._conversions.pop(client, None)
        if not client.exists(CONVERTING):
            return
        deadline = time.monotonic() + CONVERTING_S
        for _ in (steps := steps or m0006_visitors.steps(client)):
            if time.monotonic() > deadline:
                self._conversions[client] = steps
                raise Unconverted(UNCONVERTED)

    def _report_lease(self, failures: dict[str, Exception]) -> None:
        has_lapsed = 0 < self._shared.host.lease_until_ns < time.monotonic_ns()
        if has_lapsed and not self._had_lapsed:
            reasons = {name: str(error) for name, error in failures.items()}
            log.error("this host's lease has lapsed, so it answers without Redis", extra={"reasons": reasons})
        elif self._had_lapsed and not has_lapsed:
            log.info("this host has its lease again")
        self._had_lapsed = has_lapsed

    def _sync(self) -> dict[str, Exception]:
        """Returns the nodes that failed."""
        started_ns = time.monotonic_ns()
        control = self._registry.vault.current()
        own = header_of(control)
        in_use = min(worker.revision for worker in self._shared.workers)

        emptied: list[Client] = []
        found_leases: list[dict[str, leases.Lease]] = []

        def exchange_with(client: Client) -> bytes | None:
            is_lost = client.hget(leases.KEY, self._others.own_name) != self._last_written.get(client, b"")
            position = self._exchange.position(client)
            self._renew(client, in_use)
            found_leases.append(self._others.exchange(client, is_lost=is_lost))
            header = client.getrange(KEY, 0, HEADER_BYTES - 1)
            if is_outdated(header):  # it was out of reach during the upgrade, or is the private one
                m0004_redis.migrate(client, self._registry.vault)
                return exchange_with(client)
            if header < own:
                publish(client, self._registry.vault.seal(control))
                if not header:
                    emptied.append(client)
            self._exchange(client)
            if self._exchange.position(client) != position:  # an erasure may be waiting for this
                self._renew(client, in_use)
            if control.layout.is_cluster:
                remember_members(self._registry.settings.directory, client)
            self._convert(client)
            return client.get(KEY) if header > own else None

        copies, failures = self._registry.nodes.on_each(control.nodes, control.layout.is_cluster, exchange_with)
        if emptied and self._has_served and not control.move:
            log.warning("a Redis node has lost its data; tokens restore their visitors", extra={"nodes": len(emptied)})
        if PRIVATE_URL in control.nodes.values():  # no other host reaches it, so another name is ours before a restore
            self._others.follow([])
        elif found_leases:
            self._others.follow(found_leases)
        self._has_served |= bool(copies)
        self._registry.absorb(copies)
        # A live lease holds back ring changes until the workers follow. A lapsed one must first catch up.
        is_live = started_ns < self._shared.host.lease_until_ns
        if copies and (is_live or in_use == self._registry.vault.current().revision):
            self._shared.host.lease_until_ns = started_ns + leases.LEASE_S * 10**9
        return failures
