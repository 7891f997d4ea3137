"""What a check of the doctor reports."""

from typing import Literal, NamedTuple


class Diagnosis(NamedTuple):
    level: Literal["ok", "warning", "error"]  # an error needs the operator
    subject: str
    text: str
    remedy: str = ""
