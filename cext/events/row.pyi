from .rows import RowFormat

COLUMNS: tuple[tuple[str, str], ...]
ROW_FORMAT: RowFormat
