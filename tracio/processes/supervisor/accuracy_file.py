"""Keeps the counts of the accuracy audits across restarts. They hold nothing of any visitor."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from tracio._core.identity.tallies import Tallies
from tracio.base.files import write_atomically

log = logging.getLogger(__name__)

FILE = "accuracy.json"
SAVE_S = 60


class _Counted(msgspec.Struct):
    """By one worker."""

    site: int
    threshold: float
    begun: int
    counts: list[tuple[tuple[str, str, float | None, str], int]]


def save(directory: Path, workers: Sequence[Tallies], site_ids: Iterable[int]) -> None:
    counted = [
        _Counted(site, threshold, tallies.begun(site), [each for each in tallies.counts(site).items() if each[1]])
        for site in site_ids
        for tallies in workers
        if (threshold := tallies.threshold(site))
    ]
    if counted:
        with suppress(OSError):  # the disk guard reports a full disk
            write_atomically(directory / FILE, msgspec.json.encode(counted), durable=False)


def restore(directory: Path, tallies: Tallies) -> None:
    try:
        for each in msgspec.json.decode((directory / FILE).read_bytes(), type=list[_Counted]):
            tallies.add(each.site, each.threshold, each.begun, dict(each.counts))
    except FileNotFoundError:
        pass
    except (OSError, OverflowError, msgspec.DecodeError) as error:
        log.warning(f"cannot read {FILE}, so the estimates of accuracy start again", extra={"reason": str(error)})
