import pytest
from hypothesis import given
from hypothesis import strategies as st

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


def test_a_column_of_arrays_is_running_counts_and_then_items():
    count, columns = FORMAT.to_columns(pack(-2, [b"a", b""], [-1]) + pack(3, [b"bc"], []))
    assert (count, columns[0]) == (2, b"\xfe\xff\3\0")
    assert columns[1] == number(2, 8) + number(3, 8) + b"\1a\0\2bc"
    assert columns[2] == number(1, 8) + number(1, 8) + b"\xff" * 4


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
