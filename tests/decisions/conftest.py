import pytest

from tests.decisions.deciding import Decider


@pytest.fixture
def backend(server):
    return Decider(server)
