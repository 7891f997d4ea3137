import contextlib
import os

import pytest
from hypothesis import settings

from tests.harness.constants import replacing
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse, Redis

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=15)
settings.load_profile("seeded")

pytest_plugins = ["tests.tiers"]


def pytest_collection_finish():
    """Tests share the cores with other tests, which would starve background work, and may run on a slow machine."""
    os.environ |= replacing(
        {
            "tracio.processes.admin.priority.NICENESS": 0,
            "tracio.processes.webhook_sender.NICENESS": 0,
            "tracio.events.ingest.writer.START_WAIT_S": 60,
            "tracio.processes.admin.arrival.ARRIVAL_WAIT_S": 6,
            "tracio.processes.admin.state.HOSTS_WAIT_S": 15,
            "tracio.processes.decider.forwarding.RESTORE_WAIT_S": 6,
        }
    )


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server on the embedded stores, for the tests that leave it as they found it."""
    with Tracio(tmp_path_factory.mktemp("server") / "data") as running:
        yield running


@pytest.fixture
def site(server):
    return server.add_site()


@pytest.fixture(scope="session")
def clickhouse(tmp_path_factory):
    with ClickHouse(tmp_path_factory.mktemp("clickhouse"), is_relayed=True) as running:
        yield running


@pytest.fixture
def start():
    """Starts a service, and stops it after the test."""
    with contextlib.ExitStack() as stack:

        def enter(service):
            entered = stack.enter_context(service)
            if isinstance(service, Tracio):
                stack.callback(service.discard)
            return entered

        yield enter


@pytest.fixture
def new_redis(start, tmp_path_factory):
    return lambda *options: start(Redis(tmp_path_factory.mktemp("redis"), *options))
