"""Independent queries side by side. Most of a small query's time is planning, which ClickHouse does on one thread."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

HELPERS = 2

_helpers = ThreadPoolExecutor(HELPERS, "helper")


def together(first: Callable[[], Any], *others: Callable[[], Any]) -> list[Any]:
    """Their results, in order. The caller runs whatever no helper has begun, so it never waits for another request."""
    futures = [_helpers.submit(other) for other in others]
    try:
        return [
            first(),
            *(run() if each.cancel() else each.result() for run, each in zip(others, futures, strict=True)),
        ]
    finally:
        for each in futures:
            each.cancel()
