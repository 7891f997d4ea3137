"""The one reader of the files that people write."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracio.base.errors import OperatorError
from tracio.base.user_files import decoded, read_time


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text",
    ["RU\r\nBY\r\n", "ann\njosé", "müller\n", "Mañé\r\n", "äöüß;5 € – “x”\r\n", "a\n" * 150_000 + "Zoë\n"],
    ids=lambda text: ascii(text[-9:]),
)
def test_text_is_the_same_however_it_was_saved(text, encoding):
    assert decoded(text.encode(encoding), "file") == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\x1a\ufeff")))
def test_valid_utf_8_is_always_read_as_such(text):
    assert decoded(text.encode(), "file") == text


@pytest.mark.parametrize(
    "data",
    ["ann\nмария\n".encode("cp1251"), "田中太郎\n".encode("cp932"), "müller\n".encode() + b"j\xf6rg\n", b"PK\3\4\0\0"],
)
def test_another_encoding_or_a_mixture_is_refused(data):
    with pytest.raises(OperatorError, match="save it as UTF-8"):
        decoded(data, "file")


def test_a_markdown_fence_is_dropped_and_lines_keep_their_numbers():
    assert decoded(b"```csv\r\nann\r\n```\r\n", "file") == "\r\nann\r\n"


def test_a_guess_is_shown(caplog):
    decoded(b"ann\njos\xe9\n", "bans.csv")
    assert "read bans.csv as Windows-1252, in which it holds 'josé'" in caplog.text


@pytest.mark.slow
def test_a_clean_file_loads_no_library():
    code = "import sys, tracio.cli; tracio.base.user_files.decoded('é'.encode(), ''); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"chardet", "dateutil"} & set(loaded)


@pytest.mark.parametrize(
    "text",
    [
        *("2041/05/06", "2041.5.6", "06.05.2041", "6. 5. 2041 00:00", "6 May 2041", "May 6, 2041 12:00 AM"),
        *("06-May-41", "2041-05-06T02:00+02:00", "2041-05-06 02:00 UTC+2", "Mon, 06 May 2041 00:00:00 GMT"),
    ],
)
def test_a_date_is_the_same_however_it_is_spelt(text):
    assert read_time(text) == datetime(2041, 5, 6, tzinfo=UTC)


def test_a_date_with_one_reading_needs_no_order():
    assert read_time("1/31/2041") == read_time("31/01/2041") == datetime(2041, 1, 31, tzinfo=UTC)
    assert read_time("05/05/2041") == datetime(2041, 5, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("05/06/2041", "ambiguous: it could be 2041-05-06 or 2041-06-05"),
        ("05-06-2041 12:00", "ambiguous"),
        ("30/01/31", "ambiguous"),
        ("2041-05-06 12:00 CST", "time zone CST"),
        *((text, "not a date") for text in ("2041-13-01", "May 2041", "6 May", "12:00:00", "9" * 30, "soon")),
        ("2041-05-06 12:00 +99:00", "not a date"),
    ],
)
def test_a_doubtful_date_is_refused_with_the_cause(text, cause):
    with pytest.raises(OperatorError, match=cause):
        read_time(text)
