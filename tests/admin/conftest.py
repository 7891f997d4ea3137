import pytest

from harness.server import Tracio
from tests.admin.backend import Backend


@pytest.fixture(scope="package", params=["embedded", "server"])
def any_server(request, tmp_path_factory):
    """A server on each build of ClickHouse."""
    if request.param == "embedded":
        yield request.getfixturevalue("server")
        return
    url = request.getfixturevalue("clickhouse").url("admin")
    with Tracio(tmp_path_factory.mktemp("admin") / "data", "--clickhouse", url) as running:
        yield running


@pytest.fixture
def backend(any_server):
    return Backend(any_server)
