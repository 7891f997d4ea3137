"""The apostrophe that keeps a spreadsheet from running a cell as a formula, and its removal on the way back."""

import re

# Some spreadsheets split at semicolons and tabs whatever the quotes say, so a formula can also start after one.
_START = r"(^|[;\t\r\n])"
# A text's own apostrophes get one more, so that taking one off always gives the text again.
_FORMULA = r"""(?='*[ "\0]{0,1024}[=+\-@\uff1d\uff0b\uff0d\uff20])"""
_UNGUARDED, _GUARDED = re.compile(_START + _FORMULA), re.compile(f"{_START}'{_FORMULA}")
SHOWN_ZERO = "\u2400"  # stands for a zero byte


def guarded(text: str) -> str:
    return _UNGUARDED.sub(r"\1'", text).replace("\0", SHOWN_ZERO)


def unguarded(cell: str) -> str:
    return _GUARDED.sub(r"\1", cell) if "'" in cell else cell
