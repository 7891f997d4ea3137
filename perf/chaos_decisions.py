"""Decisions through each loss of data, checked against what the API had answered before it."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from perf.report import print_table
from tests.harness.losses import LOSSES, Scene
from tests.harness.stores import ClickHouse

SIGN_UPS = 100  # in each step of a loss
VERDICTS = ("right", "degraded", "refused", "wrong")


def main() -> None:
    rows: list[list[object]] = []
    with tempfile.TemporaryDirectory() as name, ClickHouse(Path(name) / "clickhouse") as clickhouse:
        for loss in LOSSES:
            with ExitStack() as stack:
                promises = loss(Scene(stack, Path(name) / str(len(rows)), clickhouse, SIGN_UPS))
                counts = len(promises.allowed), *(promises.checks[each] for each in VERDICTS), promises.unrecorded()
                rows.append([loss.__name__.replace("_", " "), *counts])
    title = "Sign-ups of simulated visitors, and later answers on their used events, pairs, trust and counts"
    print_table(title, ["fault", "sign-ups", *VERDICTS, "not on record"], rows)
    if any(any(row[-2:]) for row in rows):
        raise SystemExit("an answer was wrong without being degraded, or a decision was lost")


if __name__ == "__main__":
    main()
