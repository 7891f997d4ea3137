"""Fits the weights to labelled visits.

The production scorer reports each candidate's terms during a replay, and the labels say which candidates were right.
Who becomes a candidate depends on earlier matches, so replay and regression alternate for a few rounds. Each
regression sees all rounds so far: on the last alone, careful weights would leave too few merges to stay careful.
"""

import json
from array import array
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from tracio._core.identity.score import CLASSES, CONTEXTS, INDEX_NAMES, PLACE_NAMES, TERMS
from tracio._core.server.recorded import RecordedVisit
from tracio.base.errors import OperatorError
from tracio.identity.accuracy import is_held_out
from tracio.identity.priors import prior_of
from tracio.identity.replay import replay
from tracio.identity.visits import VisitRecord
from tracio.identity.weights import Weights

ROUNDS = 3
MIN_CANDIDATES = 200
# A weight is its prior plus four parts: one shared by all contexts, one per device class, one per place, and one of
# its own. These are their expected standard deviations, so that a context with few examples leans on its neighbours.
SHARED_SPREAD, CLASS_SPREAD, PLACE_SPREAD, OWN_SPREAD = 1.0, 0.4, 0.5, 0.3

_COLUMNS = {term: column for column, term in enumerate(TERMS)}
_RIVALS = list(TERMS.values()).index("visitor.rivals")
_IS_AGREEMENT = np.array([name.endswith((".same", ".near")) for name in TERMS.values()])
Floats = NDArray[np.float64]


class _Examples:
    """One row per candidate of each search."""

    def __init__(self, holdout: float) -> None:
        self._holdout = holdout
        self._owners: dict[str, str | None] = {}
        self.columns, self.amounts, self.row_starts = array("i"), array("f"), array("i", [0])
        self.contexts, self.labels = array("b"), array("b")
        self.rivals, self.rival_starts = array("i"), array("i", [0])  # for each row, those of its search but its copies
        self.strangers: list[tuple[int, int, list[int]]] = []  # a new device's class, the population, and its counts
        self._devices: set[str | None] = set()

    def begin_replay(self) -> None:
        self._owners.clear()
        self._devices.clear()
        self.strangers.clear()

    def observe(self, visit: VisitRecord, answer: bytes, recorded: RecordedVisit) -> None:
        evidence = recorded.evidence()
        if evidence is not None and not is_held_out(visit.device, self._holdout):
            device_class, counts, candidates = evidence
            if visit.device not in self._devices:
                self.strangers.append((device_class, len(self._owners), counts))
            first = len(self.labels)
            for own, (visitor_id, context, terms, copies) in enumerate(candidates):
                self.columns.extend(context * len(TERMS) + _COLUMNS[term] for term in terms)
                self.amounts.extend(terms.values())
                self.row_starts.append(len(self.columns))
                self.rivals.extend(first + i for i in range(len(candidates)) if i != own and not copies >> i & 1)
                self.rival_starts.append(len(self.rivals))
                self.contexts.append(context)
                self.labels.append(self._owners[visitor_id] == visit.device)
        self._devices.add(visit.device)
        self._owners.setdefault(json.loads(answer)["visitor_id"], visit.device)


def _precision() -> Floats:
    """The inverse of the covariance of one term's weights over all contexts."""
    device_class, place = np.divmod(np.arange(len(CONTEXTS)), len(PLACE_NAMES))
    covariance = (
        SHARED_SPREAD**2
        + CLASS_SPREAD**2 * np.equal.outer(device_class, device_class)
        + PLACE_SPREAD**2 * np.equal.outer(place, place)
        + OWN_SPREAD**2 * np.eye(len(CONTEXTS))
    )
    return np.asarray(np.linalg.inv(covariance), np.float64)


def _regress(examples: _Examples, start: Floats) -> Floats:
    """The most probable weights, by context and term. A candidate's log-odds fall with the odds of its rivals."""
    rows = sparse.csr_matrix(
        (np.asarray(examples.amounts, np.float64), examples.columns, examples.row_starts),
        shape=(len(examples.labels), start.size),
    )
    labels, contexts = np.asarray(examples.labels), np.asarray(examples.contexts)
    rivalry = sparse.csr_matrix(
        (np.ones(len(examples.rivals)), examples.rivals, examples.rival_starts), shape=(len(labels), len(labels))
    )
    priors = [[prior_of(name, *context.split("/")) for name in TERMS.values()] for context in CONTEXTS]
    prior, spread, least, most = np.moveaxis(np.array(priors), 2, 0)
    # What the visits never show cannot speak for a match.
    is_unseen = np.bincount(np.asarray(examples.columns) % len(TERMS), minlength=len(TERMS)) == 0
    most = np.where(is_unseen & _IS_AGREEMENT, 0, most)
    precision = _precision()

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(start.shape)
        alone = rows @ flat
        odds = np.exp(np.minimum(alone, 30))
        rivals, rival_weight = 1 + rivalry @ odds, weights[contexts, _RIVALS]
        log_odds = alone + rival_weight * np.log(rivals)
        error = special.expit(log_odds) - labels
        slope = (rows.T @ (error + odds * (rivalry.T @ (error * rival_weight / rivals)))).reshape(start.shape)
        slope[:, _RIVALS] = np.bincount(contexts, error * np.log(rivals), minlength=len(CONTEXTS))
        pull = precision @ (weights - prior) / spread**2
        total = np.sum(np.logaddexp(0, log_odds) - labels * log_odds) + np.sum(pull * (weights - prior)) / 2
        return float(total), (slope + pull).ravel()

    bounds = optimize.Bounds(least.ravel(), most.ravel())
    found = optimize.minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 400})
    return np.asarray(found.x).reshape(start.shape)


def _usual_counts(examples: _Examples, start: Weights) -> dict[str, dict[str, float]]:
    """The geometric mean of the counts that a new device meets, at about the time when a site counts as grown."""
    usual = dict(start.usual_counts)
    for number, name in enumerate(CLASSES):
        met = [
            counts
            for device_class, population, counts in examples.strangers
            if device_class == number and 0.5 < population / start.grown_population < 1.5
        ]
        if len(met) >= 30:
            means = np.expm1(np.log1p(met).mean(axis=0)).round(2).tolist()
            usual[name] = dict(zip(INDEX_NAMES, means, strict=True))
    return usual


def fit(read: Callable[[], Iterable[VisitRecord]], start: Weights, source: str, holdout: float = 0.0) -> Weights:
    """`read` gives the labelled visits, afresh on each call."""
    weights = start
    examples = _Examples(holdout)
    for _ in range(ROUNDS):
        examples.begin_replay()
        replay(read(), examples.observe, weights)
        if len(examples.labels) < MIN_CANDIDATES or len(set(examples.labels)) < 2:
            raise OperatorError(
                f"too little to fit on: it takes {MIN_CANDIDATES} comparisons of visits without a token, right and "
                f"wrong ones, and this file gives {len(examples.labels)}"
            )
        names = list(TERMS.values())
        table = np.array([[weights.terms[context].get(name, 0.0) for name in names] for context in CONTEXTS])
        terms = {
            context: {name: weight for name, weight in zip(names, row, strict=True) if weight}
            for context, row in zip(CONTEXTS, _regress(examples, table).round(2).tolist(), strict=True)
        }
        weights = Weights(
            source=source,
            threshold=start.threshold,
            grown_population=start.grown_population,
            discounts_copies=True,
            usual_counts=_usual_counts(examples, start),
            terms=terms,
        )
    return weights
