from typing import Protocol

CLASSES: tuple[str, ...]
PLACE_NAMES: tuple[str, ...]
CONTEXTS: tuple[str, ...]
INDEX_NAMES: tuple[str, ...]
TERMS: dict[int, str]

class Weights(Protocol):
    threshold: float
    grown_population: int
    usual_counts: dict[str, dict[str, float]]
    terms: dict[str, dict[str, float]]

class Model:
    def __init__(self, weights: Weights) -> None: ...
