"""The limits on a backend's own facts."""

import re
from typing import Any

from tracio.decisions.shapes import Fact

MAX_FACTS = 64
MAX_NAME_LENGTH = 64
MAX_TEXT_LENGTH = 1_024

_LEAST_CARD = 10**12
_DIGITS = re.compile(r"(?<![\w+.-])(?<!\d )[2-68](?:[ .-]?\d){12,18}(?![\w-])", re.ASCII)
_BEFORE_MORE = re.compile(r"(?<![\w+.-])[2-68]\d{3}([ .-]?)(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{5})(?= \d)", re.ASCII)
# The card schemes' prefixes and lengths. Thirteen digits after 43 or 49 are rather a telephone number.
_ISSUED = re.compile(r"(2[2-7]|5\d|8[12])\d{14}|(35|4\d|6\d)(\d{14}|\d{17})|3[47]\d{13}|3[0689]\d{12}|4[^39]\d{11}")


class InvalidFact(ValueError):
    """The message begins with the field's name, and never holds its value."""


def checked(given: dict[str, Any]) -> dict[str, Fact]:
    """Without those that are null."""
    if len(given) > MAX_FACTS:
        raise InvalidFact(f"facts has {len(given):,} entries, and the limit is {MAX_FACTS}")
    facts = {}
    for name, value in given.items():
        if not 0 < len(name) <= MAX_NAME_LENGTH or is_card_number(name):
            raise InvalidFact(f"facts has a name that is empty, a card number, or over {MAX_NAME_LENGTH} characters")
        if type(value) is str:
            if len(value) > MAX_TEXT_LENGTH:
                raise InvalidFact(f"facts.{name} is over the limit of {MAX_TEXT_LENGTH:,} characters")
            is_card = is_card_number(value)
        elif type(value) is int or type(value) is float:
            if not -(2**63) <= value < 2**63:
                raise InvalidFact(f"facts.{name} is too large a number; send it as text")
            is_card = value >= _LEAST_CARD and value % 1 == 0 and is_card_number(str(int(value)))
        elif value is None:
            continue
        elif type(value) is bool:
            is_card = False
        else:
            raise InvalidFact(f"facts.{name} must be text, a number or a boolean")
        if is_card:
            raise InvalidFact(f"facts.{name} holds a card number; send the payment provider's fingerprint of the card")
        facts[name] = value
    return facts


def is_card_number(text: str) -> bool:
    """Whether it holds one, perhaps in groups, or before an expiry date."""
    if len(text) < 13 or not (found := [*_DIGITS.finditer(text), *_BEFORE_MORE.finditer(text)]):
        return False
    numbers = (re.sub(r"\D", "", each[0]) for each in found)
    return any(_ISSUED.fullmatch(digits) and _passes_luhn(digits) for digits in numbers)


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) << place % 2, 10)) for place, digit in enumerate(reversed(digits))) % 10 == 0
