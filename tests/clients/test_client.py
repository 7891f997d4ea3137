import subprocess
import sys

import pytest

from tests.harness import devices
from tests.harness.processes import free_port
from tracio import ApiError, Client


def loaded_by(statement):
    script = f"import sys, threading; {statement}; print(threading.active_count(), *sorted(sys.modules))"
    threads, *modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert threads == "1"
    return modules


@pytest.mark.slow
def test_importing_tracio_loads_nothing_else():
    assert [name for name in loaded_by("import tracio") if name.startswith("tracio")] == ["tracio"]


@pytest.mark.slow
def test_the_clients_load_no_server_code_and_start_nothing():
    modules = loaded_by("import tracio; tracio.signals.SIGNALS, tracio.Client, tracio.Result, tracio.Backend")
    assert [name for name in modules if name.startswith("tracio.")] == [
        "tracio._core",
        "tracio._core.signals",
        "tracio._core.signals.table",
        "tracio.client",
        "tracio.envelope",
        "tracio.signals",
    ]
    assert not {"uvloop", "redis", "chdb"} & set(modules)


def test_unknown_null_and_reserved_names_among_the_signals_are_harmless(server, site):
    signals = {**devices.laptop(), "from_the_future": {"a": [1]}, "cores": None, "tags": 7}
    with Client(f" {server.url}/ ", site.public_key) as client:
        assert client.identify(signals).match == "new"


def test_forgetting_the_token_makes_a_first_contact(server, site):
    client = server.client(site)
    client.identify(devices.laptop())
    client.forget()
    assert client.identify(devices.laptop()).match == "hardware"


def test_failures_have_their_own_types(server):
    with pytest.raises(ValueError, match="http://"):
        Client("localhost:8080", "pk_x")
    with pytest.raises(ConnectionRefusedError):
        Client(f"http://127.0.0.1:{free_port()}", "pk_x").identify({})
    with pytest.raises(ApiError, match="403 public_api_key_not_found"):
        Client(server.url, "pk x&y").identify({})
