"""Fits the weights to labelled visits.

The production scorer reports each candidate's terms during a replay, and the labels say which candidates were right.
Who becomes a candidate depends on earlier links, so replay and regression alternate for a few rounds.
"""

import json
import math
from array import array
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from tracio._core.recorded import RecordedVisit
from tracio._core.score import CLASSES, INDEX_NAMES, TERMS
from tracio.errors import OperatorError
from tracio.identity.accuracy import is_held_out
from tracio.identity.priors import PRIORS
from tracio.identity.replay import replay
from tracio.identity.visits import Visit
from tracio.identity.weights import Weights

ROUNDS = 3
MIN_CANDIDATES = 200
# A weight is its prior, plus a part shared by all device classes, plus a part of the class's own. These are the
# standard deviations that the two parts are expected to have, so that a rare class leans on the others.
SHARED_SPREAD = 1.0
CLASS_SPREAD = 0.6

_WIDTH = max(TERMS) + 1
_RIVALS = next(term for term, name in TERMS.items() if name == "visitor.rivals")
Floats = NDArray[np.float64]


class _Examples:
    """One row per candidate of each search."""

    def __init__(self, holdout: float) -> None:
        self._holdout = holdout
        self._owners: dict[str, str | None] = {}
        self.columns, self.amounts, self.row_starts = array("i"), array("f"), array("i", [0])
        self.searches, self.classes, self.labels = array("i"), array("b"), array("b")
        self.strangers: list[tuple[int, int, list[int]]] = []  # a new device's class, the population, and its counts
        self._devices: set[str | None] = set()

    def observe(self, visit: Visit, answer: bytes, recorded: RecordedVisit) -> None:
        evidence = recorded.evidence()
        if evidence is not None and not is_held_out(visit.device, self._holdout):
            device_class, counts, candidates = evidence
            if visit.device not in self._devices:
                self.strangers.append((device_class, len(self._owners), counts))
            search = self.searches[-1] + 1 if self.searches else 0
            for visitor_id, terms in candidates:
                self.columns.extend(device_class * _WIDTH + term for term in terms)
                self.amounts.extend(terms.values())
                self.row_starts.append(len(self.columns))
                self.searches.append(search)
                self.classes.append(device_class)
                self.labels.append(self._owners[visitor_id] == visit.device)
        self._devices.add(visit.device)
        self._owners.setdefault(json.loads(answer)["visitor_id"], visit.device)


def _regress(examples: _Examples) -> Floats:
    """The weights by class and term. A candidate's log-odds fall with the summed odds of its rivals."""
    shape = len(CLASSES), _WIDTH
    rows = sparse.csr_matrix(
        (np.asarray(examples.amounts, np.float64), examples.columns, examples.row_starts),
        shape=(len(examples.labels), math.prod(shape)),
    )
    labels, searches, classes = map(np.asarray, (examples.labels, examples.searches, examples.classes))
    priors = np.array([PRIORS[TERMS[term]] if term in TERMS else 0.0 for term in range(_WIDTH)])

    def weights_of(parts: Floats) -> Floats:
        return priors + SHARED_SPREAD * parts[:_WIDTH] + CLASS_SPREAD * parts[_WIDTH:].reshape(shape)

    def of_others(values: Floats) -> Floats:
        return np.bincount(searches, values)[searches] - values

    def loss(parts: Floats) -> tuple[float, Floats]:
        weights = weights_of(parts)
        alone = rows @ weights.ravel()
        odds = np.exp(np.minimum(alone, 30))
        rivals, rival_weight = 1 + np.maximum(of_others(odds), 0), weights[classes, _RIVALS]
        log_odds = alone + rival_weight * np.log(rivals)
        error = special.expit(log_odds) - labels
        slope = (rows.T @ (error + odds * of_others(error * rival_weight / rivals))).reshape(shape)
        slope[:, _RIVALS] = np.bincount(classes, error * np.log(rivals), minlength=len(CLASSES))
        gradient = np.concatenate([SHARED_SPREAD * slope.sum(axis=0), CLASS_SPREAD * slope.ravel()]) + parts
        return float(np.sum(np.logaddexp(0, log_odds) - labels * log_odds) + parts @ parts / 2), gradient

    start = np.zeros((len(CLASSES) + 1) * _WIDTH)
    return weights_of(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 600}).x)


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


def fit(read: Callable[[], Iterable[Visit]], start: Weights, source: str, holdout: float = 0.0) -> Weights:
    """`read` gives the labelled visits, afresh on each call."""
    weights = start
    for _ in range(ROUNDS):
        examples = _Examples(holdout)
        replay(read(), examples.observe, weights)
        if len(examples.labels) < MIN_CANDIDATES or len(set(examples.labels)) < 2:
            raise OperatorError(
                f"too little to fit on: it takes {MIN_CANDIDATES} comparisons of visits without a token, right and "
                f"wrong ones, and this file gives {len(examples.labels)}"
            )
        terms = {
            name: {TERMS[term]: round(float(row[term]), 3) for term in TERMS}
            for name, row in zip(CLASSES, _regress(examples), strict=True)
        }
        weights = Weights(
            source=source,
            threshold=start.threshold,
            grown_population=start.grown_population,
            usual_counts=_usual_counts(examples, start),
            terms={name: {term: weight for term, weight in row.items() if weight} for name, row in terms.items()},
        )
    return weights
