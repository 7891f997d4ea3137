from tracio.identity.weights import Weights

CLASSES: tuple[str, ...]
PLACE_NAMES: tuple[str, ...]
CONTEXTS: tuple[str, ...]
INDEX_NAMES: tuple[str, ...]
TERMS: dict[int, str]

class Model:
    def __init__(self, weights: Weights) -> None: ...
