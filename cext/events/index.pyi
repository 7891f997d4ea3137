from collections.abc import Collection, Iterable

from .rows import RowFormat

class BloomFilter:
    column: str
    def __init__(self, column: str, values: Iterable[str]) -> None: ...

class RowIndex:
    row_format: RowFormat
    def __init__(self, row_format: RowFormat, packed: bytes, columns: Collection[str]) -> None: ...
    def find(self, wanted: BloomFilter) -> list[bytes]: ...
