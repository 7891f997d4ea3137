"""Recorded visits through the production normalizer, resolver and Redis link, on a scratch store."""

from collections.abc import Callable, Iterable

from tracio._core.errors import Refusal
from tracio._core.guards import ErasedVisitors
from tracio._core.recorded import RecordedVisit
from tracio._core.router import RingStore
from tracio._core.score import Model
from tracio._core.site import Site
from tracio.config import control
from tracio.errors import OperatorError
from tracio.identity.scratch import scratch_redis
from tracio.identity.visits import Visit
from tracio.identity.weights import Weights

# Called for each visit in order, with the answer's JSON and the resolution that gave it.
OnAnswer = Callable[[Visit, bytes, RecordedVisit], object]


def replay(visits: Iterable[Visit], on_answer: OnAnswer, weights: Weights, idle_days: int = 90) -> None:
    with scratch_redis() as redis:
        store = RingStore()
        store.route({"scratch": redis.link})
        site = Site(control.Site(1, "replay", "", bytes(32)), store, Model(weights), ErasedVisitors(), idle_days)
        for number, visit in enumerate(visits, start=1):
            # The browsers' tokens live in the scratch store too, so that this process's memory stays flat.
            storage = visit.storage and f"storage:{visit.storage}"
            try:
                recorded = RecordedVisit(site, number, visit.signals, visit.ip.encode(), visit.time_ms)
                recorded.resolve(redis.outcome_of(redis.link.call("GET", storage))[0] if storage else None)
                if isinstance(outcome := redis.outcome_of(recorded), Exception):
                    raise outcome
            except Refusal as refusal:
                raise OperatorError(f"line {visit.line}: {refusal.message}") from None
            answer, token = outcome
            if storage and token:
                redis.link.call("SET", storage, token)
            on_answer(visit, answer, recorded)
