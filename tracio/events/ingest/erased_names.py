"""Takes erased accounts' names out of a packed row."""

from typing import Any

import msgspec

from tracio._core.events.rows import RowFormat
from tracio.stores.journal.accounts import ErasedAccounts, alias_of, without

_OWNERS = ("linked_id", "account")  # of an event, and of a decision
_NAMES = (*_OWNERS, "replaced_claim", "subject")
_TEXTS = {
    "url": ErasedAccounts.cut_from_text,
    "tags": ErasedAccounts.cut_from_tags,
    "note": ErasedAccounts.cut_from_text,
}
_STRING = RowFormat([("value", "String")])


def is_owned(accounts: ErasedAccounts, row_format: RowFormat, row: bytes) -> bool:
    values = row_format.unpack(row)
    return any(accounts.erasure_of(values[column], _stored_ms(values)) for column in _OWNERS if column in values)


def without_names(accounts: ErasedAccounts, row_format: RowFormat, row: bytes) -> bytes:
    """A name becomes its alias, by which the purge deletes the row or blanks it once ClickHouse has it."""
    values = row_format.unpack(row)
    stored_ms, changes = _stored_ms(values), {}
    for column in values.keys() & _NAMES:
        if erasure := accounts.erasure_of(values[column], stored_ms):
            changes[column] = alias_of(erasure.digest).encode()
    if "account" in changes:
        summary = msgspec.json.decode(values["summary"]) | {"linked_id": changes["account"].decode()}
        changes |= {"summary": msgspec.json.encode(summary), "inputs": b""}
    for column in values.keys() & _TEXTS:
        if cut := _TEXTS[column](accounts, values[column], stored_ms):
            changes[column] = without(values[column], cut)
    if not changes:
        return row
    fields = dict(zip(values, row_format.fields(row), strict=True))
    return b"".join((fields | {column: _STRING.pack(text) for column, text in changes.items()}).values())


def _stored_ms(values: dict[str, Any]) -> int:
    return int(values["decided_us"] // 1000 if "decided_us" in values else values["timestamp"])
