"""What the journal does on each of the host's syncs: a little upkeep, then an exchange with each Redis node."""

import logging
import threading
import time

from tracio.base.clock import HOUR_MS, now_ms
from tracio.base.logs import Throttle, ThrottledLog
from tracio.control.nodes import Client
from tracio.stores.journal.replica import ENTRIES_PER_STEP, Replica
from tracio.stores.journal.rows import FILE, State
from tracio.stores.journal.store import Journal, JournalUnavailable
from tracio.stores.journal.stream import Stream, position

log = logging.getLogger(__name__)

BUDGET_S = 0.35  # no further step starts after this; the lease is renewed between calls
WAIT_S = 1.0
VERIFIED_PER_SYNC = 100
SWEEP_S = 60.0
MAX_SWEEP_MS = HOUR_MS  # so that a clock that jumps ahead by years does not take every entry with it
REPAIR_RETRY_S = 5.0


class Exchange:
    """May be called for several nodes at once."""

    def __init__(self, journal: Journal, key: bytes) -> None:
        self._key = key
        self._journal = Journal(journal.directory, WAIT_S)
        self._replicas: dict[Client, tuple[str, Replica]] = {}
        self._upkeep = threading.Lock()
        self._verified_seq = 0
        self._sweep_after = self._repair_after = 0.0
        self._throttled_log = ThrottledLog(log)
        self._progress_throttle = Throttle()

    def __call__(self, client: Client) -> None:
        """A fault of this host's disk is logged and not raised, as losing its lease too would fix nothing."""
        deadline = time.monotonic() + BUDGET_S
        for part in (self._maintain, lambda: self._exchange_with(client, deadline)):
            try:
                part()
            except JournalUnavailable as error:
                self._throttled_log.error(
                    "cannot keep the journal up to date; will retry", extra={"reason": str(error)}
                )

    def position(self, client: Client) -> int:
        """How much of the node's stream is in this host's journal."""
        return position(self._replicas[client][1].cursor[0]) if client in self._replicas else 0

    def _exchange_with(self, client: Client, deadline: float) -> None:
        state = self._journal.state()
        if not self._replica(client, state).exchange(deadline):
            self._journal.record("set_behind", now_ms())
            if self._progress_throttle.is_due():
                log.info("catching up with the journal in Redis", extra={"entries": self._journal.row("count")[0]})
        elif state.is_rebuilding:
            self._journal.record("set_rebuilt")
            log.warning(f"rebuilt {FILE} from Redis", extra={"entries": self._journal.row("count")[0]})

    def _replica(self, client: Client, state: State) -> Replica:
        """The node's Replica. It is made anew if the journal's file has been replaced or restored."""
        name = f"{state.salt} {_address(client)}"
        known, replica = self._replicas.get(client, ("", None))
        if replica is None or known != name or replica.cursor != (self._journal.row("cursor", [name]) or ("", 0)):
            replica = Replica(self._journal, Stream(client, self._key), name)
            self._replicas[client] = name, replica
        return replica

    def _maintain(self) -> None:
        if not self._upkeep.acquire(blocking=False):
            return
        try:
            state = self._journal.state()
            if not self._journal.index.is_untouched(state) and time.monotonic() >= self._repair_after:
                self._repair_after = time.monotonic() + REPAIR_RETRY_S  # stays only if it fails
                self._journal.repair_index()
                self._repair_after = 0
            self._verified_seq = self._journal.verify(self._verified_seq, VERIFIED_PER_SYNC)
            if time.monotonic() >= self._sweep_after:
                self._sweep_after = time.monotonic() + SWEEP_S
                self._sweep(state.horizon)
        finally:
            self._upkeep.release()

    def _sweep(self, horizon: int) -> None:
        is_finishing = self._journal.row("ended", (horizon, 1))
        horizon = min(horizon if is_finishing else horizon + MAX_SWEEP_MS, now_ms())
        if self._journal.forget(horizon, ENTRIES_PER_STEP) == ENTRIES_PER_STEP:
            self._sweep_after = 0


def _address(client: Client) -> str:
    """Names the node's cursor. A wrong name is harmless, since a cursor is used only if its page is found."""
    options = client.get_connection_kwargs() if hasattr(client, "connection_pool") else {"host": "cluster"}
    return " ".join(str(options[name]) for name in ("path", "host", "port", "db") if name in options)
