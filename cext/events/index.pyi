from collections.abc import Collection, Iterable

from .rows import RowFormat

class Sieve:
    column: str
    def __init__(self, column: str, values: Iterable[str]) -> None: ...

class RowIndex:
    row_format: RowFormat
    def __init__(self, row_format: RowFormat, packed: bytes, columns: Collection[str]) -> None: ...
    def find(self, sieve: Sieve) -> list[bytes]: ...
