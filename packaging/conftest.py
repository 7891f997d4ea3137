import contextlib
import platform
import subprocess
from pathlib import Path

import pytest

from tracio import __version__

ROOT = Path(__file__).parents[1]
ARCHIVE = ROOT / "dist" / f"tracio-{__version__}-linux-{platform.machine()}.tar.gz"


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture(scope="session")
def debian(tmp_path_factory):
    directory = tmp_path_factory.mktemp("debian") / "root"  # the temporary folder itself is closed to other users
    command = ["debootstrap", "--variant=minbase", "--include=systemd", "bookworm", directory]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    assert not list(directory.glob("usr/bin/python*"))
    return directory


@pytest.fixture
def root(debian, tmp_path):
    """A Debian of the test's own, with no Python and no compiler."""
    subprocess.run(["cp", "--archive", debian, tmp_path / "root"], check=True)
    return tmp_path / "root"
