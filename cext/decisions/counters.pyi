from collections.abc import Collection
from typing import Any

from tracio.control.document import Site
from tracio.decisions.rules.ruleset import RuleSet

from ..redis.rounds import Round

MAX_COUNT: int
SUM_DECIMALS: int

def put_at(inputs: dict[str, Any], field: tuple[str, ...], value: object) -> None: ...

class Kept:
    id: str
    name: str
    windows: list[tuple[tuple[str, ...], int]]
    longest_ms: int
    is_sum: bool
    is_distinct: bool

class Entry:
    counter: Kept
    key: bytes
    member: bytes
    amount: float
    def restore(self, round: Round, decided_ms: int) -> None: ...

class Counters:
    names: frozenset[str]
    longest_ms: int
    def __init__(self, site: Site, rules: RuleSet, only: Collection[str] | None = None) -> None: ...
    def recorded(self, text: str, timestamp: int, suffix: int) -> tuple[dict[str, Any], list[Entry]]: ...
