"""A worker's templates write what the API's own presentation does, byte for byte."""

import json
import random
import struct

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.harness import devices
from tracio._core.events.event_id import EventIds
from tracio._core.events.row import ROW_FORMAT
from tracio._core.identity.score import TERMS
from tracio._core.risk.table import FINDINGS, Flag
from tracio._core.server.event_json import EventJson
from tracio.events.present import templates
from tracio.events.present.event import event_of
from tracio.events.query.stored import COLUMNS, Stored
from tracio.signals import PROBES

IDS = EventIds(bytes(32))
VISITOR = "a1" * 10
TEXTS = ["x", "Łódź", 'a "b" \\ /', "\0\n\x7f\u2028", "1:2", '"agreed":[]', "a" * 58, "b" * 300, b"cut \xc3"]
FRACTIONS = [1.0, 0.99995, 0.00005, 0.03125, -0.00001, -33.8688, 179.99999, 1e-30, 3e20, float("inf")]
SAMPLES = {
    "visitor_id": [VISITOR, "Z9" * 10],
    "timestamp": [1, 1_800_000_000_000],
    "ip_address": ["192.0.2.1", "198.51.100.77", "2001:db8::1", "::1"],
    "tags": ['{"a":\r\n[1,"\\ud800é"]}', "{}"],
    "user_agent": [*(devices.anyone(number)["user_agent"] for number in range(20)), '(Macintosh) é"'],
    "model": ["iPhone", "iPad", "K", "Pixel 9", *TEXTS],
    "os_version": ["15.0.0", "10"],
    "related": [[f"{VISITOR}:twin"], [f"{'b' * 20}:candidate", f"{VISITOR}:same_machine"]],
}


def any_value(dice, column):
    """Not an empty one. A new column gets values by its type."""
    if column.name in SAMPLES:
        return dice.choice(SAMPLES[column.name])
    if column.sql_type.startswith("Enum"):
        return dice.randint(1, 4)
    if column.item_type is float:
        return struct.pack("<f", dice.choice([dice.uniform(-180, 180), dice.choice(FRACTIONS)]))
    if column.item_type is bytes:
        return b"".join(struct.pack("<Hh", term, dice.randint(-999, 999)) for term in dice.sample(list(TERMS), 3))
    if column.sql_type.startswith("Array"):
        return [dice.randrange(min(len(FINDINGS), len(PROBES))) for _ in range(3)]
    if column.item_type is str:
        return dice.choice(TEXTS)
    return 1 if column.item_type is bool else dice.randrange(1, 2 ** int(column.sql_type.rpartition("Int")[2]))


def any_row(dice, shape):
    """Rows of one `shape` have the same shaping columns, and the same of the others empty."""
    values, is_empty = {}, {}
    for column in COLUMNS:
        values[column.name] = any_value(shape if column.name in templates._SHAPING else dice, column)
        is_required = column.name in ("visitor_id", "timestamp", "measured") or column.sql_type.startswith("Enum")
        is_empty[column.name] = not is_required and shape.random() < 0.3
    is_empty["finding_points"], is_empty["probe_values"] = is_empty["findings"], is_empty["probe_numbers"]
    values["measured"] |= Flag.ASSESSED
    values |= {name: 0 if "Float" in kind else type(values[name])() for name, kind, _ in COLUMNS if is_empty[name]}
    return ROW_FORMAT.pack(*(values.get(name, 1) for name, _ in ROW_FORMAT.columns))


@settings(max_examples=150)
@given(st.integers())
def test_any_rows_that_share_templates_are_written_as_the_api_writes_them(seed):
    dice = random.Random(seed)
    for _ in range(8):
        packed = any_row(dice, random.Random(seed))
        event = event_of(IDS, Stored.from_row(packed))
        assert templates.event_json(packed, event.event_id) == msgspec.json.encode(event)


def test_a_template_is_made_once_for_rows_that_differ_only_in_their_values():
    made, dice = [], random.Random(0)
    write = EventJson(templates._SHAPING, lambda *row: made.append(row) or templates.make_template(*row))
    events = {write(any_row(dice, random.Random(0)), "id") for _ in range(300)}
    assert len(events) == 300 and json.loads(events.pop())["event_id"] == "id"
    assert len(made) < 50  # IPv6 has its own, and so has a number too large for a gap


def test_a_row_that_is_cut_short_is_refused():
    with pytest.raises(ValueError, match="cut short"):
        templates.event_json(ROW_FORMAT.blank_row()[:-1], "id")
