from collections.abc import Mapping

class Scorer:
    def __init__(self, points: Mapping[str, int]) -> None: ...
