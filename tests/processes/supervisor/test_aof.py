"""Reading the private Redis's files without it."""

import contextlib

import pytest
from hiredis import pack_command
from hypothesis import given
from hypothesis import strategies as st

from tracio.base.errors import OperatorError
from tracio.control.nodes import read_members
from tracio.processes.supervisor.aof import AppendOnlyFiles, TornEnd

SET = pack_command(("SET", "a", "b"))
TRANSACTION = pack_command(("MULTI",)) + SET * 2 + pack_command(("EXEC",))


@pytest.mark.slow
@pytest.mark.parametrize("last", [SET, TRANSACTION], ids=["command", "transaction"])
def test_a_write_torn_at_any_byte_is_a_tear_only_at_the_end(tmp_path, last):
    files = AppendOnlyFiles(tmp_path)
    files.directory.mkdir()
    path = files.directory / "appendonly.aof"
    for size in range(1, len(last) - 1):
        for zeros in (b"", bytes(100)):
            path.write_bytes(SET + last[:size] + zeros)
            assert files.check() == TornEnd(path, len(SET))
        path.write_bytes(SET + last[:size] + bytes(100) + last)
        with pytest.raises(OperatorError, match=f"damaged at byte {len(SET)}"):
            files.check()


@given(st.sampled_from([b"file a seq 1 type i\n", b"a:1\nb:2"]), st.binary(), st.data())
def test_any_bytes_are_read_or_refused(tmp_path_factory, whole, noise, draw):
    directory, at = tmp_path_factory.getbasetemp() / "noise", draw.draw(st.integers(0, len(whole)))
    folder, data = directory / "redis" / "appendonlydir", whole[:at] + noise + whole[at:]
    folder.mkdir(parents=True, exist_ok=True)
    for path in (folder / "appendonly.aof.manifest", directory / "cluster-members"):
        path.write_bytes(data)
    with contextlib.suppress(OperatorError):
        assert all(path.parent == folder for path in AppendOnlyFiles(directory).paths())
    assert all(0 < int(member.rpartition(":")[2]) < 65536 for member in read_members(directory) or [])
