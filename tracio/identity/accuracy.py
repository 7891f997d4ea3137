"""Scores answers against the true devices of a labelled recording."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import IO, NamedTuple

from tracio.base.errors import OperatorError
from tracio.identity.truth import read_truth
from tracio.identity.visits import VisitRecord

ALL = "all"


class Figures(NamedTuple):
    """Over the visits that arrive with empty storage; those with a token are recognised by any method."""

    visits: int
    recognised: float  # of those by a known device, the share that got one of its own IDs
    merged: float  # the share that got another device's ID
    precision: float  # of the matches made, the share that was right
    calibration: float  # the mean gap between a match's confidence and the precision at that confidence


def labelled(visits: Iterable[VisitRecord], truth: IO[bytes] | None) -> Iterator[VisitRecord]:
    """Each visit with its device: from its own `device` field, or else from the same row of a CSV file."""
    if truth is not None:
        visits = _join(visits, truth)
    for visit in visits:
        if visit.device is None:
            raise OperatorError(f"line {visit.line}: no device; add a `device` field, or give --truth")
        yield visit


def _join(visits: Iterable[VisitRecord], truth: IO[bytes]) -> Iterator[VisitRecord]:
    for visit, row in zip_longest(visits, read_truth(truth)):
        if visit is None:
            raise OperatorError(f"the truth file has more rows than there are visits, from its line {row.line} on")
        if row is None:
            raise OperatorError(f"the truth file has fewer rows than there are visits: none for line {visit.line}")
        yield visit._replace(device=row.device, group=row.group)


def is_held_out(device: str | None, share: float) -> bool:
    """Splits by device, so that no visit of a held-out device is an example in the fit."""
    return zlib.crc32(str(device).encode()) / 2**32 < share


def on_fresh_addresses(visits: Iterable[VisitRecord]) -> Iterator[VisitRecord]:
    """As if everyone who emptied their storage also switched on a VPN: each such visit has a network of its own."""
    storages = set()
    for number, visit in enumerate(visits):
        is_empty = visit.storage is None or visit.storage not in storages
        storages.add(visit.storage)
        yield visit._replace(ip=f"fd00:{number >> 16:x}:{number & 0xFFFF:x}::1") if is_empty else visit


class Scorecard:
    def __init__(self) -> None:
        self.owners: dict[str, str | None] = {}  # an ID belongs to the first device that got it
        self._storages: set[str] = set()
        self._devices: set[str | None] = set()
        self._tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._gaps: defaultdict[str, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))

    def add(self, visit: VisitRecord, visitor_id: str, confidence: float, *, counts: bool = True) -> None:
        was_matched, is_return = visitor_id in self.owners, visit.device in self._devices
        is_right = self.owners.setdefault(visitor_id, visit.device) == visit.device
        self._devices.add(visit.device)
        if visit.storage in self._storages:
            return
        if visit.storage is not None:
            self._storages.add(visit.storage)
        for group in {ALL, visit.group or ALL} if counts else ():
            self._tallies[group].update(
                visits=1, returns=is_return, matches=was_matched, right=was_matched and is_right
            )
            if was_matched:
                self._gaps[group][min(int(confidence * 10), 9)] += confidence - is_right

    def figures(self) -> dict[str, Figures]:
        return {group: self._figures(group) for group in sorted(self._tallies)}

    def _figures(self, group: str) -> Figures:
        tally = self._tallies[group]
        matches = max(tally["matches"], 1)
        return Figures(
            visits=tally["visits"],
            recognised=tally["right"] / max(tally["returns"], 1),
            merged=(tally["matches"] - tally["right"]) / tally["visits"],
            precision=tally["right"] / matches,
            calibration=sum(map(abs, self._gaps[group].values())) / matches,
        )
