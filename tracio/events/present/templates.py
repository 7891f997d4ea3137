"""Templates of an event's JSON, so that a worker can write one without running Python for each visit.

A template is what `event_of` makes of a row in which marks stand for the values, cut at those marks. It suits every row
that has the same flags and findings, and the same columns empty. So `event_of` alone says what an event holds, provided
that it only copies a text or a number, or rounds it to four decimals. What it computes from one belongs in `_PARTS`.
"""

import re
import secrets
from collections.abc import Callable
from typing import Any, cast

import msgspec

from tracio._core.events.event_id import EventIds
from tracio._core.events.row import ROW_FORMAT
from tracio._core.server.event_json import EventJson, Part
from tracio.events.present.event import browser_members, event_of, relations_of
from tracio.events.query.reasons import probe_answers, signal_names, term_weights
from tracio.events.query.stored import COLUMNS, Stored

# Members that follow each other in the event, by the columns from which they are computed.
_PARTS: dict[tuple[str, ...], Callable[..., dict[str, Any]]] = {
    ("user_agent", "os_version", "model"): browser_members,
    ("agreed",): lambda bits: {"agreed": signal_names(bits)},
    ("changed",): lambda bits: {"changed": signal_names(bits)},
    ("reasons",): lambda reasons: {"weights": term_weights(reasons)},
    ("probe_numbers", "probe_values"): lambda numbers, values: {"probes": probe_answers(numbers, values)},
    ("related",): lambda related: {"related": relations_of(related)},
}
_SHAPING = {"measured", "flags"} | {
    column.name
    for column in COLUMNS
    if (column.item_type in (bool, bytes) or column.sql_type.startswith(("Enum", "Array", "Int")))
    and not any(column.name in names for names in _PARTS)
}
_FIELDS = {field.encode_name: field.name for field in msgspec.structs.fields(Stored)}
_POSITIONS = {name: position for position, (name, _) in enumerate(ROW_FORMAT.columns)}

# A mark is a secret number and three digits, so that no value is taken for one.
_SECRET = secrets.randbelow(10**30) + 10**30
_MARK = re.compile(b"%d([0-9]{3}):?" % _SECRET)


def _mark(position: int) -> int:
    return 1000 * _SECRET + position


def _part_json(members: Callable[..., dict[str, Any]]) -> Callable[..., bytes]:
    return lambda *values: msgspec.json.encode(members(*values))[1:-1]


_EVENT_ID = len(_POSITIONS)
_GAPS: list[int | Part | None] = [
    *_POSITIONS.values(),
    None,
    *(Part(names, _part_json(members)) for names, members in _PARTS.items()),
]


class _MarkedIds:
    def format(self, *_: object) -> str:
        return str(_mark(_EVENT_ID))


def _marked(packed: bytes, gaps: set[str]) -> Stored:
    row = Stored.from_row(packed)
    for name in gaps & _FIELDS.keys():
        value, mark = getattr(row, _FIELDS[name]), _mark(_POSITIONS[name])
        if isinstance(value, str):
            is_ipv6 = name == "ip_address" and ":" in value
            setattr(row, _FIELDS[name], f"{mark}:" if is_ipv6 else str(mark))
        elif isinstance(value, int | float):
            setattr(row, _FIELDS[name], mark)
    return row


def make_template(packed: bytes, gaps: set[str]) -> tuple[bytes | int | Part | None, ...]:
    row = _marked(packed, gaps)
    json = msgspec.json.encode(event_of(cast(EventIds, _MarkedIds()), row))
    for position, (names, members) in enumerate(_PARTS.items(), _EVENT_ID + 1):
        if names[0] in gaps:
            before, after = json.split(_part_json(members)(*(getattr(row, _FIELDS[name]) for name in names)))
            json = b"%s%d%s" % (before, _mark(position), after)
    return tuple(_GAPS[int(piece)] if place % 2 else piece for place, piece in enumerate(_MARK.split(json)))


event_json = EventJson(_SHAPING, make_template)
