import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracio.base.errors import OperatorError
from tracio.identity.truth import read_truth

CLEAN = "device,group\npc 1,café\npc 2,home\n"


def read(text):
    data = text if isinstance(text, bytes) else text.encode()
    return [(row.device, row.group) for row in read_truth(io.BytesIO(data))]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.replace("\n", "\r").encode(), mtime=0),
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"sep=:"\n' + CLEAN.replace(",", ":"),
        "Devices, by visit; March\n\n" + CLEAN.replace(",", "\t"),
        "Device\n" + CLEAN,
        CLEAN.replace("pc 1", '"pc\n1"'),
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("device,group", '"DEVICE\xa0", "Group"'),
        CLEAN.replace(" ", "\xa0").replace("\n", "\u200b\n"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("\n", '\n\n,\n"",""\n\xa0\n'),
        CLEAN.replace("\n", ",,\r\n") + "\x1a",
        CLEAN.replace("pc 2", "\ufeffdevice,group\npc 2"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == [("pc 1", "café"), ("pc 2", "home")]


@pytest.mark.parametrize(
    ("saved", "complaint"),
    [
        ("", "is empty"),
        ("machine,group\n1,x\n", "no `device` column.*'machine,group'"),
        ("device,Device\n1,2\n", "line 1: .*two `device` columns"),
        ("title\n" + CLEAN + ",home\n", "line 5: the device is empty"),
        (CLEAN + "pc,3,home\n", "line 4: .*more cells"),
        (CLEAN + '"pc 3,home\n', "line 4: .*quotation mark"),
        (bytes(99), "save it as UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "gzip"),
    ],
)
def test_what_cannot_be_read_is_named(saved, complaint):
    with pytest.raises(OperatorError, match=complaint):
        read(saved)


def test_letter_case_joins_groups_but_only_warns_of_devices(caplog):
    assert read("device,group\naB,Home\nAb,HOME\n") == [("aB", "Home"), ("Ab", "Home")]
    assert "'aB' and 'Ab' count as two devices" in caplog.text


@given(st.lists(st.sampled_from([b"device", b"group", b"sep=", b"a", *(bytes([c]) for c in b',;"\n\r\0\xff\xfe ')])))
def test_any_bytes_give_devices_or_a_message(parts):
    try:
        assert all(device for device, _ in read(b"".join(parts)))
    except OperatorError as error:
        assert str(error).startswith("the truth file")
