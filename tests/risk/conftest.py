import pytest

from tests.harness.server import Tracio
from tests.risk.world import PUBLIC_URL, Shop, install, write_files


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("files"))


@pytest.fixture(scope="package")
def informed(tmp_path_factory, files, clickhouse):
    """A server with every kind of address data."""
    data_dir = tmp_path_factory.mktemp("informed") / "data"
    install(data_dir, files)
    with Tracio(data_dir, "--public-url", PUBLIC_URL, "--clickhouse", clickhouse.url("risk")) as running:
        yield running
    assert '"error"' not in running.log


@pytest.fixture
def shop(informed):
    return Shop(informed)
