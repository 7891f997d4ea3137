import uuid

import pytest
from playwright.sync_api import sync_playwright

from perf.browsers_kit.chromium import launch_options
from tests.harness.server import Tracio
from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import Backend


@pytest.fixture(scope="package", params=["embedded", pytest.param("server", marks=pytest.mark.extended)])
def any_server(request, tmp_path_factory):
    """A server on each build of ClickHouse."""
    if request.param == "embedded":
        yield request.getfixturevalue("server")
        return
    url = request.getfixturevalue("clickhouse").url(f"admin_{uuid.uuid4().hex}")
    with Tracio(tmp_path_factory.mktemp("admin") / "data", "--clickhouse", url) as running:
        yield running


@pytest.fixture
def backend(any_server):
    return Backend(any_server)


@pytest.fixture
def analyst(backend):
    with Analyst(backend.server, backend.site.secret_key) as signed_in:
        yield signed_in


@pytest.fixture(scope="module")
def chromium():
    """For one module only: a running Playwright occupies the thread's event loop."""
    with sync_playwright() as playwright, playwright.chromium.launch(**launch_options()) as browser:
        yield browser
