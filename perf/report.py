"""Tables in Markdown, which reads well in a terminal and goes into the manual unchanged."""

from collections.abc import Iterable, Sequence


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, *([f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{title}\n")
    for line in [header, ["-" * width for width in widths], *lines[1:]]:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |", flush=True)
