"""The whole normalizing stage against orjson merely parsing the same records."""

import statistics
import timeit

import orjson

from perf.load import template
from perf.report import print_table
from tracio._core.signals.normalize import check

ROUNDS = 15


def main() -> None:
    payloads = [template(number) for number in range(1000)]
    joined = [b"{" + b",".join(record[1:-1] for record in records) + b"}" for records in payloads]

    def ours() -> None:
        for records in payloads:
            check(records)

    def theirs() -> None:
        for document in joined:
            orjson.loads(document)

    rounds = [[timeit.timeit(run, number=5) / 5 / len(payloads) * 1e6 for run in (ours, theirs)] for _ in range(ROUNDS)]
    normalizing, parsing = map(statistics.median, zip(*rounds, strict=True))
    size = statistics.mean(map(len, joined))
    row = [normalizing, parsing, f"{parsing / normalizing:.2f}"]
    print_table(f"Normalizing {size:,.0f} bytes of JSON", ["tracio µs", "orjson.loads µs", "times as fast"], [row])


if __name__ == "__main__":
    main()
