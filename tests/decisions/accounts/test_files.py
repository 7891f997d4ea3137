"""Files of accounts, as people save them."""

import gzip

import pytest

from tracio.base import user_files
from tracio.base.errors import OperatorError
from tracio.decisions.accounts.files import Columns, read_accounts

BOTH = [("007", "ann@gmail.com"), ("zoë", "")]
CLEAN = "linked_id,email\n007,A.nn@gmail.com\nzoë,\n"


@pytest.fixture
def read(tmp_path):
    def read(data, notify=print, **chosen):
        (path := tmp_path / "accounts").write_bytes(data.encode() if isinstance(data, str) else data)
        return list(read_accounts(user_files.read_lines(str(path)), Columns(**chosen), notify))

    return read


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(each) for each in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        f"Users\n{CLEAN}",
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("\n", "\r").rstrip(),
        'sep=;\r\nOur users;;\r\n\r\nE-Mail;Name;User ID\r\n A.nn@gmail.com ;"Lee; Ann";="007"\r\n;;\r\nNULL;;zoë\r\n',
        " id  | email\n-----+------\n 007 | A.nn@gmail.com\n zoë |\n(2 rows)\n",
        "id,linked_id,email,backup email\n1,007,A.nn@gmail.com,\nid,linked_id,email,backup email\n2,zoë\n",
        *(f"# no header\n007{each}A.nn@gmail.com\nzoë\n" for each in ",;\t| "),
    ],
)
def test_each_form_gives_the_same_accounts(read, data):
    assert read(data) == BOTH


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("auth0|1\nAnn Lee\n#7\nuser\n", [("auth0|1", ""), ("Ann Lee", ""), ("#7", ""), ("user", "")]),
        ("auth0|1,a@example.com\n", [("auth0|1", "a@example.com")]),
        ("Email\nA.nn@gmail.com\n", [("A.nn@gmail.com", "ann@gmail.com")]),
        ("linked_id\nA.nn@gmail.com\n", [("A.nn@gmail.com", "")]),
    ],
)
def test_an_id_is_kept_as_it_is(read, text, expected):
    assert read(text) == expected


def test_the_operator_settles_a_doubt(read):
    text = "id,username,Work,Home\n1,ann,a@example.com,b@example.com\n"
    assert read(text, id="Username", email="home") == [("ann", "b@example.com")]


def test_a_bad_address_costs_only_its_mailbox(read):
    notices = []
    assert read("id,email\n1,at home\n", notices.append) == [("1", "")]
    assert "line 2: 'at home' is not an e-mail address" in notices[-1]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("id,username,email\n1,ann,a@example.com\n", "--id-column"),
        ("name,email\nAnn,a@example.com\n", "--id-column"),
        ("Nummer,Post\n1,a@example.com\n", "may be a header"),
        ("Our report\n1,a@example.com\n2,b@example.com\n", "may be a header"),
        ("7,user\n8,admin\n", "line 1: it has too many columns"),
        ("Kunden\n1\n2\n3\n", "looks like a heading"),
        ("1,Ann\n2,Bob\n", "line 1: it has too many columns"),
        ("id,email\n,a@example.com\n", "line 2: it has no linked ID"),
        ("id\n1.23457E+17\n", "line 2: a spreadsheet has rounded"),
        ('id\n"1\n2\n', "stray quote"),
        ("id\n" + "a" * 1025, "line 2: .* 1,024 bytes"),
        (b"PK\3\4\0\0\xff\xfe\x81", "save it as UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, data, cause):
    with pytest.raises(OperatorError, match=cause):
        read(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_file_is_decoded_in_blocks(read, monkeypatch, encoding):
    monkeypatch.setattr(user_files, "BLOCK_BYTES", 64)
    names = [f"user-{number}" for number in range(50)] + [f"müller-{number}" for number in range(50)]
    assert read("\r\n".join(names).encode(encoding)) == [(name, "") for name in names]
