from collections.abc import Callable, Container, Sequence

class Part:
    def __init__(self, names: Sequence[str], make_json: Callable[..., bytes]) -> None: ...

class EventJson:
    def __init__(
        self,
        shaping: Container[str],
        make_template: Callable[[bytes, set[str]], tuple[bytes | int | Part | None, ...]],
    ) -> None: ...
    def __call__(self, row: bytes, event_id: str) -> bytes: ...
