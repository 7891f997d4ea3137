import pytest

from tests.processes.admin.backend import Backend
from tests.processes.admin.conftest import any_server  # noqa: F401


@pytest.fixture
def backend(any_server):  # noqa: F811
    return Backend(any_server)
