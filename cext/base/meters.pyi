STAGES: tuple[str, ...]
BUDGETS_MS: dict[str, int]
COUNTERS: tuple[str, ...]
BOUNDS_S: tuple[float, ...]
CELLS: int

class Meters:
    def __init__(self, memory: memoryview) -> None: ...
    def counters(self) -> dict[str, int]: ...
    def histogram(self, stage: str) -> tuple[list[int], float]: ...
