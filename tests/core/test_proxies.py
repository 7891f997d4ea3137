"""Which address a visit gets behind proxies. The addresses are labels."""

import httpx
import pytest

from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.server import Tracio, run_tracio
from tracio.base.errors import OperatorError
from tracio.control.settings import load

CLIENT, FORGED, EDGE = "100.64.1.1", "100.64.6.6", "100.64.9.9"
SETUPS = {
    "a header of its own": (
        ["--forwarded-header", "cf-connecting-IP"],
        [({"CF-Connecting-IP": CLIENT, "X-Forwarded-For": FORGED}, CLIENT), ({"X-Forwarded-For": FORGED}, "127.0.0.1")],
    ),
    "hops": (
        ["--proxy-hops", 2],
        [
            ({"X-Forwarded-For": f"{FORGED}, {CLIENT}, {EDGE}"}, CLIENT),
            ({"X-Forwarded-For": f"{FORGED}, 127.0.0.1, {EDGE}"}, "127.0.0.1"),
            ({"X-Forwarded-For": CLIENT}, CLIENT),
        ],
    ),
    "the standard header": (
        ["--forwarded-header", "Forwarded"],
        [
            ({"Forwarded": f"for={FORGED}, proto=https; For={CLIENT};by={EDGE}, for=127.0.0.1"}, CLIENT),
            ({"Forwarded": 'for="[2001:db8::1]:4711"'}, "2001:db8::1"),
            ({"Forwarded": f'for="{CLIENT}:80";host="a,for={FORGED};b\\";for={FORGED}"'}, CLIENT),
            ({"Forwarded": f'for="unclosed, for={CLIENT}'}, CLIENT),
            ({"Forwarded": f"for={FORGED}, for=_hidden"}, "127.0.0.1"),
        ],
    ),
}


@pytest.mark.parametrize(("flags", "cases"), SETUPS.values(), ids=SETUPS)
def test_the_operator_says_where_the_clients_address_is(start, tmp_path, flags, cases):
    server = start(Tracio(tmp_path / "data", *flags, workers=1))
    client = server.client(site := server.add_site())
    results = [client.identify(devices.laptop(), headers=headers) for headers, _ in cases]
    assert [server.event(site, each.event_id)["ip_address"] for each in results] == [address for _, address in cases]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ({"proxy_hops": "2"}, "need trusted_proxy"),
        ({"forwarded_header": "X-Real-IP"}, "need trusted_proxy"),
        ({"forwarded_header": "X-Real-IP:", "trusted_proxy": "127.0.0.1"}, "forwarded_header"),
    ],
)
def test_a_setting_that_could_do_nothing_is_refused(flags, complaint):
    with pytest.raises(OperatorError, match=complaint):
        load(flags, environ={})


def test_one_address_for_most_visits_shows_in_the_log_the_doctor_and_the_dashboard(start, tmp_path):
    server = start(Tracio(tmp_path / "data", workers=1))
    site, browser = server.add_site(), start(httpx.Client(base_url=server.admin_url, timeout=30))
    browser.post("/login", data={"key": site.secret_key})

    def visit(numbers, forwarded_for):
        for number in numbers:
            server.client(site).identify(devices.laptop(number), headers={"X-Forwarded-For": forwarded_for(number)})

    def doctor():
        return run_tracio("doctor", "--data-dir", server.data_dir, "--trusted-proxy", "127.0.0.1").stdout

    busy = server.client(site)
    for _ in range(60):
        busy.identify(devices.laptop(), headers=devices.behind(0))
    assert "have one address" not in browser.get("/health").raise_for_status().text

    visit(range(128), lambda number: f"{devices.address(number)}, {EDGE}")
    assert "100.0% of this host&#39;s latest visits have one address" in browser.get("/health").text
    eventually(lambda: f"have the address {EDGE}" in doctor())
    assert server.log.count("most visits have one address") == 1

    visit(range(128), devices.address)
    assert "have one address" not in browser.get("/health").text
    eventually(lambda: EDGE not in doctor())
