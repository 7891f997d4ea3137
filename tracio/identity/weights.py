"""The matching weights as data: what `tracio fit` writes and the scorer reads."""

import logging
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import msgspec

from tracio._core.identity.score import CLASSES, CONTEXTS, INDEX_NAMES
from tracio.base.errors import OperatorError
from tracio.base.formats import Format

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 1 << 20

Weight = Annotated[float, msgspec.Meta(ge=-100, le=100)]


class Weights(msgspec.Struct, kw_only=True):
    format: int = Format.WEIGHTS.version
    source: str  # what they were fitted on
    threshold: Annotated[float, msgspec.Meta(gt=0, le=1)]  # for sites that set none
    # A site with fewer visitors than this assumes, in proportion, that buckets hold their usual counts.
    grown_population: Annotated[int, msgspec.Meta(ge=1, le=10**9)]
    discounts_copies: bool = False  # false marks weights from 0.1.0, fitted with a profile's copies among its rivals
    usual_counts: dict[str, dict[str, Annotated[float, msgspec.Meta(ge=0)]]]  # by device class and index
    terms: dict[str, dict[str, Weight]]  # log-odds by device class and place, then term; an absent term weighs nothing

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


class _Versioned(msgspec.Struct):
    format: int = Format.WEIGHTS.version


def load_weights(path: str = "") -> Weights:
    """The weights in `path`, or the shipped ones."""
    try:
        with (Path(path) if path else files(__package__) / "weights.json").open("rb") as file:
            text = file.read(MAX_FILE_BYTES).removeprefix(b"\xef\xbb\xbf")
        Format.WEIGHTS.require(msgspec.json.decode(text, type=_Versioned).format, path)
        weights = msgspec.json.decode(text, type=Weights)
    except OSError as error:
        raise OperatorError(f"cannot read the weights in {path}: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise OperatorError(f"{path} does not hold weights from `tracio fit`: {error}") from None
    missing = [name for name in CONTEXTS if name not in weights.terms]
    missing += [name for name in CLASSES if not set(INDEX_NAMES) <= weights.usual_counts.get(name, {}).keys()]
    if missing:
        raise OperatorError(f"{path} lacks the weights or usual counts of {missing[0]}")
    if not weights.discounts_copies:
        log.warning(f"the weights in {path} are from 0.1.0, which scored otherwise; refit them with `tracio fit`")
    return weights
