"""The columns that hold positions in a table, decoded: why an event got its visitor ID, and its probes."""

import struct

from tracio._core.identity.score import TERMS
from tracio.signals import PROBES, SIGNALS


def signal_names(bits: int) -> list[str]:
    """The signals in an `agreed` or `changed` column."""
    return [signal.name for position, signal in enumerate(SIGNALS) if bits >> position & 1]


def term_weights(reasons: bytes) -> dict[str, float]:
    """Each term's share of the log-odds, strongest first. They add up to the best candidate's."""
    terms = sorted(struct.iter_unpack("<Hh", reasons), key=lambda term: -abs(term[1]))
    return {TERMS.get(term, f"term.{term}"): hundredths / 100 for term, hundredths in terms if hundredths}


def probe_answers(numbers: list[int], values: list[int]) -> dict[str, bool]:
    return {PROBES[number].name: bool(value) for number, value in zip(numbers, values, strict=True)}
