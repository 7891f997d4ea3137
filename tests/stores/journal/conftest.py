import pytest

from tests.stores.journal.hosts import Host


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "host")


@pytest.fixture
def other(tmp_path):
    return Host(tmp_path / "other")


@pytest.fixture
def client(new_redis):
    return new_redis().client
