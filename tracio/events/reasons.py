"""Why an event got its visitor ID, decoded from its columns."""

import struct

from tracio._core.score import TERMS
from tracio.signals import SIGNALS


def signal_names(bits: int) -> list[str]:
    """The signals in an `agreed` or `changed` column."""
    return [signal.name for position, signal in enumerate(SIGNALS) if bits >> position & 1]


def term_weights(reasons: bytes) -> dict[str, float]:
    """Each term's share of the log-odds, strongest first. They add up to the best candidate's."""
    terms = sorted(struct.iter_unpack("<Hh", reasons), key=lambda term: -abs(term[1]))
    return {TERMS.get(term, f"term.{term}"): hundredths / 100 for term, hundredths in terms if hundredths}
