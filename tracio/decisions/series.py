"""Counts of decisions by site, action and rule, within bounds, in one decider's shared memory.

Labels are added as lines of JSON, in the order of their counts. Their size is written last, so no reader sees half one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, get_args

import msgspec

from tracio.base.shared_memory import SERIES, SeriesCells
from tracio.events.shapes import Outcome

MAX_ACTIONS = 32  # of one site
MAX_RULES = 256
OTHER = "other"

Labels = tuple[int, str, Outcome | Literal["rule"]]  # a site's ID; then an action and its outcome, or else a rule

_KINDS = (*get_args(Outcome), "rule")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_ .:/-]{0,40}")  # anyone can read the metrics, so no address gets in
_decode = msgspec.json.Decoder(Labels).decode_lines


class Series:
    def __init__(self, cells: SeriesCells) -> None:
        """It goes on from where an earlier process left the cells."""
        self._cells, self._counts = cells, cells.counts
        self._places: dict[Labels, int] = {}
        self._names = defaultdict[tuple[int, bool], set[str]](set)  # by site, and whether they are rules'
        for labels in _labels_in(cells):
            self._note(labels)

    def count(self, labels: Labels) -> None:
        if (place := self._places.get(labels)) is None:
            place = self._place_of(self._bounded(labels))
        self._counts[place] += 1

    def _bounded(self, labels: Labels) -> Labels:
        site_id, name, kind = labels
        names = self._names[site_id, kind == "rule"]
        has_room = (
            len(names) < MAX_RULES if kind == "rule" else len(names) < MAX_ACTIONS and _PLAIN_NAME.fullmatch(name)
        )
        labels = site_id, name if has_room or name in names else OTHER, kind
        return labels if labels in self._places or len(self._places) < SERIES - len(_KINDS) else (0, OTHER, kind)

    def _place_of(self, labels: Labels) -> int:
        if labels not in self._places:
            line, start = msgspec.json.encode(labels) + b"\n", self._cells.labels_size
            self._cells.labels[start : start + len(line)] = line
            self._cells.labels_size += len(line)
            self._note(labels)
        return self._places[labels]

    def _note(self, labels: Labels) -> None:
        self._places[labels] = len(self._places)
        self._names[labels[0], labels[2] == "rule"].add(labels[1])


def totals(deciders: Iterable[SeriesCells]) -> Counter[Labels]:
    found = Counter[Labels]()
    for cells in deciders:
        found.update(dict(zip(_labels_in(cells), cells.counts, strict=False)))
    return found


def _labels_in(cells: SeriesCells) -> list[Labels]:
    return _decode(memoryview(cells.labels).cast("B")[: cells.labels_size])
