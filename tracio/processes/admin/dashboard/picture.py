"""Where a subgraph's picture has each node: each further step from the start on a wider ellipse."""

import math
from collections import Counter
from collections.abc import Sequence

from tracio.decisions.graph.links import Node
from tracio.decisions.graph.subgraph import Subgraph

MARGIN = 8  # per cent, for the labels
MIN_STEPS = 4  # that the picture spans, so that a small subgraph stays small


def places_in(subgraph: Subgraph) -> dict[Node, tuple[float, float]]:
    """In per cent of the picture. Each node gets an angle as wide as the number of ends that lie beyond it."""
    ends = Counter[Node]()
    for node in reversed(subgraph.steps):
        ends[node] = ends[node] or 1
        if parent := subgraph.parents.get(node):
            ends[parent] += ends[node]
    free, places = {subgraph.start: 0}, {subgraph.start: (0.0, 0.0)}
    for node, parent in subgraph.parents.items():
        free[node] = free[parent]
        free[parent] += ends[node]
        angle = math.tau * (free[node] + ends[node] / 2) / ends[subgraph.start]
        places[node] = subgraph.steps[node] * math.sin(angle), -subgraph.steps[node] * math.cos(angle)
    across, down = (_stretched(values) for values in zip(*places.values(), strict=True))
    return dict(zip(places, zip(across, down, strict=True), strict=True))


def _stretched(values: Sequence[float]) -> list[float]:
    middle, span = (min(values) + max(values)) / 2, max(max(values) - min(values), MIN_STEPS)
    return [round(50 + (100 - 2 * MARGIN) * (value - middle) / span, 2) for value in values]
