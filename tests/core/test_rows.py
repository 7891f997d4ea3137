import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracio._core.events.columns import Columns
from tracio._core.events.rows import RowFormat

FORMAT = RowFormat([("signed", "Int16"), ("texts", "Array(String)"), ("numbers", "Array(Int32)")])
rows = st.tuples(
    st.integers(-(2**15), 2**15 - 1),
    st.lists(st.binary(max_size=100), max_size=3),
    st.lists(st.integers(-(2**31), 2**31 - 1), max_size=100),
)


def number(value, width):
    return value.to_bytes(width, "little", signed=True)


def string(text):
    return bytes([len(text)]) + text


def pack(signed, texts, numbers):
    strings, integers = b"".join(map(string, texts)), b"".join(number(each, 4) for each in numbers)
    return number(signed, 2) + bytes([len(texts)]) + strings + bytes([len(numbers)]) + integers


@given(st.lists(rows, min_size=1, max_size=5))
def test_rows_with_arrays_split_where_they_end(values):
    packed = [pack(*row) for row in values]
    assert FORMAT.split(b"".join(packed)) == packed
    assert FORMAT.split(b"".join(packed)[:-1]) == packed[:-1]


def block_of(columns):
    columns.write_block((block := bytearray()).extend)
    return block


def test_a_column_of_arrays_is_running_counts_and_then_items():
    assert block_of(Columns(FORMAT, pack(-2, [b"a", b""], [-1]) + pack(3, [b"bc"], []))) == (
        b"\3\2"
        + (b"\6signed\5Int16" + b"\xfe\xff\3\0")
        + (b"\5texts\15Array(String)" + number(2, 8) + number(3, 8) + b"\1a\0\2bc")
        + (b"\7numbers\14Array(Int32)" + number(1, 8) + number(1, 8) + b"\xff" * 4)
    )


@given(st.lists(rows, min_size=1, max_size=5), st.integers(1, 300))
def test_columns_are_the_same_however_their_rows_came_and_whatever_they_held_before(values, times):
    packed = [pack(*row) * times for row in values]
    (columns := Columns(FORMAT, packed[0])).clear()
    for each in packed:
        with pytest.raises(ValueError, match="cut short"):
            columns.add(each[:-1])
        columns.add(each)
    assert block_of(columns) == block_of(Columns(FORMAT, b"".join(packed)))
    assert columns.size == len(values) * times


@pytest.mark.parametrize(
    "columns",
    [
        [],
        [("a", "UInt8")] * 2,
        [("a`) SELECT 1 --", "UInt8")],
        *([("a", kind)] for kind in ("Float8", "Array(Array(UInt8))", "Nullable(UInt8)", "FixedString(0)", "String\n")),
    ],
    ids=repr,
)
def test_columns_that_a_row_cannot_hold_are_refused(columns):
    with pytest.raises(ValueError, match=r"row|name"):
        RowFormat(columns)


@given(st.integers(0, 2**64 - 1), st.text(max_size=200), st.lists(st.binary(max_size=200), max_size=3))
def test_a_packed_row_unpacks_to_its_values_and_is_measured_without_a_cut_one(number, text, items):
    row_format = RowFormat([("number", "UInt64"), ("text", "String"), ("items", "Array(String)")])
    row = row_format.pack(number, text, items)
    assert row_format.unpack(row) == {"number": number, "text": text.encode(), "items": items}
    assert row_format.measure(row * 2 + row[:-1]) == (2, 2 * len(row))
    assert row_format.measure(b"") == (0, 0)
