"""Recorded visits through the production normalizer, resolver and Redis connection, on a temporary store."""

from array import array
from collections.abc import Callable, Iterable

from tracio._core.base.errors import Refusal
from tracio._core.identity.erased import ErasedVisitors
from tracio._core.identity.score import Model
from tracio._core.identity.site import Site
from tracio._core.identity.tallies import CELLS, Tallies
from tracio._core.redis.stores import RingStore
from tracio._core.server.recorded import RecordedVisit
from tracio.base.errors import OperatorError
from tracio.control import document as control
from tracio.identity.estimate import Counts, counts_of
from tracio.identity.temp_redis import temp_redis
from tracio.identity.visits import VisitRecord
from tracio.identity.weights import Weights

SITE_ID = 1

# Called for each visit in order, with the answer's JSON and the resolution that gave it.
OnAnswer = Callable[[VisitRecord, bytes, RecordedVisit], object]


def replay(
    visits: Iterable[VisitRecord],
    on_answer: OnAnswer,
    weights: Weights,
    idle_days: int = 90,
    tallies: Tallies | None = None,
) -> None:
    """With `tallies`, every token visit is audited, and counted there under SITE_ID."""
    with temp_redis() as redis:
        store = RingStore()
        store.assign({"temporary": redis.connection})
        settings = control.Site(SITE_ID, "replay", "", bytes(32))
        settings.show_risk = True
        site = Site(settings, store, Model(weights), ErasedVisitors(), idle_days)
        for number, visit in enumerate(visits, start=1):
            # The browsers' tokens live in the temporary store too, so that this process's memory stays flat.
            storage = visit.storage and f"storage:{visit.storage}"
            try:
                recorded = RecordedVisit(site, number, visit.signals, visit.ip.encode(), visit.time_ms)
                held = redis.outcome_of(redis.connection.call("GET", storage))[0] if storage else None
                recorded.resolve(held, tallies)
                if isinstance(outcome := redis.outcome_of(recorded), Exception):
                    raise outcome
                if recorded.audit is not None:
                    redis.outcome_of(recorded.audit)
            except Refusal as refusal:
                raise OperatorError(f"line {visit.line}: {refusal.message}") from None
            answer, token = outcome
            if storage and token:
                redis.connection.call("SET", storage, token)
            on_answer(visit, answer, recorded)


def audit(visits: Iterable[VisitRecord], weights: Weights, idle_days: int = 90) -> Counts:
    """What a server would count if it audited every token visit."""
    tallies = Tallies(memoryview(array("q", [0] * CELLS)))
    replay(visits, lambda *_: None, weights, idle_days, tallies)
    return counts_of([tallies], SITE_ID)
