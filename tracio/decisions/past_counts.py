"""Counters over recorded decisions: to fill Redis with them, and to try rules on the past."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from tracio._core.decisions.counters import MAX_COUNT, SUM_DECIMALS, Counters, Entry, put_at
from tracio._core.decisions.values import value_at
from tracio.base.clock import now_ms
from tracio.decisions import history
from tracio.events.query.scope import SiteEvents

SWEEP_EVERY = 100_000  # decisions


def entries_since(
    events: Callable[[], SiteEvents], counters: Counters, since_ms: int, limit: int, **chosen: Any
) -> Iterator[list[tuple[Entry, int]]]:
    """What decisions have added and is still within its window, each with its time. It blocks for each page."""
    now = now_ms()
    for page in history.judged_decisions(events(), max(since_ms, now - counters.longest_ms), limit, **chosen):
        yield [
            (entry, row.decided_us // 1000)
            for row in page
            for entry in counters.recorded(row.inputs, row.timestamp, row.suffix)[1]
            if entry.member and row.decided_us // 1000 > now - entry.counter.longest_ms
        ]


class _Window:
    """As count.lua and sum.lua."""

    __slots__ = ("members", "total")

    def __init__(self) -> None:
        self.members = OrderedDict[bytes, tuple[int, int | Fraction]]()  # times and amounts, the oldest first
        self.total: int | Fraction = 0

    def add(self, member: bytes, time_ms: int, amount: int | Fraction) -> None:
        self.total += amount - self.members.pop(member, (0, 0))[1]
        self.members[member] = time_ms, amount

    def trim(self, oldest_ms: int) -> None:
        while self.members and (len(self.members) > MAX_COUNT or next(iter(self.members.values()))[0] <= oldest_ms):
            self.total -= self.members.popitem(last=False)[1][1]


class PastCounts:
    """Give it a site's decisions, the oldest first."""

    def __init__(self, counters: Counters) -> None:
        self._counters = counters
        self._windows = defaultdict[tuple[bytes, int], _Window](_Window)  # by key and length
        self._decisions = 0

    def inputs_of(self, row: history.Row) -> dict[str, Any]:
        """A built-in count stays as it was recorded. The file's own may have been defined otherwise then."""
        inputs, entries = self._counters.recorded(row.inputs, row.timestamp, row.suffix)
        inputs.pop("counters", None)
        time_ms = row.decided_us // 1000
        for entry in entries:
            is_sum = entry.counter.is_sum
            for field, length_ms in entry.counter.windows:
                window = self._windows[entry.key, length_ms]
                if entry.member:
                    window.add(entry.member, time_ms, Fraction(entry.amount) if is_sum else 1)
                window.trim(time_ms - length_ms)
                if value_at(inputs, field) is None:
                    put_at(inputs, field, round(float(window.total), SUM_DECIMALS) if is_sum else window.total)
        self._decisions += 1
        if self._decisions % SWEEP_EVERY == 0:
            self._sweep(time_ms)
        return inputs

    def _sweep(self, time_ms: int) -> None:
        for (key, length_ms), window in list(self._windows.items()):
            window.trim(time_ms - length_ms)
            if not window.members:
                del self._windows[key, length_ms]
