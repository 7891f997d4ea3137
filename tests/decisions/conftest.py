import pytest

from tests.decisions.deciding import Decider


@pytest.fixture(scope="session")
def warm_server(server):
    """Its decisions are no longer degraded, as they can be while ClickHouse starts."""
    Decider(server).accounts()
    return server


@pytest.fixture
def backend(warm_server):
    return Decider(warm_server)
