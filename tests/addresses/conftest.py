import json
from typing import NamedTuple

import pytest

from tracio._core.risk.ranges import Ranges
from tracio.addresses import store
from tracio.addresses.kinds import KINDS
from tracio.cli import main


class Done(NamedTuple):
    code: int
    out: str
    err: str


class Host:
    """Runs `tracio ipdata` on a data directory of its own."""

    def __init__(self, folder, capsys):
        self.folder, self.directory, self._capsys = folder, folder / "data", capsys

    def run(self, *arguments):
        code = main(["ipdata", *map(str, arguments), "--data-dir", str(self.directory)])
        return Done(code, *self._capsys.readouterr())

    def add(self, kind, content, *flags):
        path = self.folder / "given"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.run("add", kind, path, *flags)

    def status(self):
        return json.loads(self.run("status", "--json").out)

    def path(self, kind):
        return store.path_of(self.directory, KINDS[kind])

    def lists(self, kind, address, asn=0):
        with store.opened(self.directory, KINDS[kind]) as stored:
            return Ranges(stored.data()).has(address.encode(), asn)


@pytest.fixture
def host(tmp_path, capsys):
    return Host(tmp_path, capsys)
