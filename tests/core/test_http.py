import contextlib
import gzip
import socket
import time
from email.utils import parsedate_to_datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.harness.wire import Wire, exchange, head, post, request
from tracio._core.base import limits

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
SIGNALS = devices.laptop()


@pytest.fixture(scope="module")
def site(server):
    return server.add_site(origins=["https://shop.example", "*.example.com"])


@pytest.fixture(scope="module")
def browser(server, site):
    with server.client(site) as client:
        client.visitor_id = client.identify(SIGNALS).visitor_id
        yield client


def chunked(body, sizes):
    chunks, at = [], 0
    for size in [*sizes, len(body)]:
        if piece := body[at : at + size]:
            chunks.append(b"%x\r\n%s\r\n" % (len(piece), piece))
        at += size
    return b"".join(chunks) + b"0\r\n"


def test_pipelined_requests_are_answered_in_order(server, site, browser):
    with Wire(server.port) as wire:
        wire.send(b"".join(request(site, browser.seal(SIGNALS)) + HEALTH + request(site, b"junk") for _ in range(50)))
        for _ in range(50):
            assert wire.read().json["visitor_id"] == browser.visitor_id
            assert wire.read().json == {"status": "ok"}
            assert wire.read().refusal == (400, "envelope_invalid")


def test_a_body_split_at_every_byte_gives_the_same_answer(server, site, browser):
    """Each HTTP chunk reaches the stages alone, whatever TCP does with them."""
    with Wire(server.port) as wire:
        size = len(browser.seal(SIGNALS))
        for sizes in [[1] * size, *([cut] for cut in range(1, size))]:
            wire.send(head(site, {"Transfer-Encoding": "chunked"}) + chunked(browser.seal(SIGNALS), sizes) + b"\r\n")
            answer = wire.read().json
            assert (answer["visitor_id"], answer["match"]) == (browser.visitor_id, "token")


@settings(max_examples=40)
@given(st.lists(st.integers(1, 300), max_size=12), st.lists(st.integers(1, 120), max_size=12))
def test_any_chunking_of_any_packets_gives_the_same_answer(server, site, browser, chunk_sizes, packet_sizes):
    data = head(site, {"Transfer-Encoding": "chunked"}) + chunked(browser.seal(SIGNALS), chunk_sizes) + b"\r\n"
    with Wire(server.port) as wire:
        for size in packet_sizes:
            wire.send(data[:size])
            data = data[size:]
            time.sleep(0.001)
        assert wire.send(data).read().json["visitor_id"] == browser.visitor_id


def test_expect_continue_is_answered_before_the_body(server, site, browser):
    body = browser.seal(SIGNALS)
    with Wire(server.port) as wire:
        assert wire.send(head(site, {"Content-Length": len(body), "Expect": "100-continue"})).read().status == 100
        assert wire.send(body).read().status == 200


def test_an_offer_of_http2_is_declined_and_the_body_still_read(server, site, browser):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAEAAEAA"}
    with Wire(server.port) as wire:
        wire.send(request(site, browser.seal(SIGNALS), offer) + HEALTH)
        assert wire.read().json["visitor_id"] == browser.visitor_id
        assert wire.read().status == 200


def test_a_trailer_is_not_a_header(server, site, browser):
    start = head(site, {"Transfer-Encoding": "chunked", "X-Forwarded-For": "100.64.0.1"})
    answer = exchange(server.port, start + chunked(browser.seal(SIGNALS), []) + b"X-Forwarded-For: 100.64.9.9\r\n\r\n")
    assert server.event(site, answer.json["event_id"])["ip_address"] == "100.64.0.1"


def test_a_client_that_half_closes_gets_its_answer(server, site, browser):
    with Wire(server.port) as wire:
        wire.send(request(site, browser.seal(SIGNALS))).socket.shutdown(socket.SHUT_WR)
        assert wire.read().status == 200
        assert wire.is_closed()


def test_a_visit_inherits_nothing_from_the_one_before(server, site, browser):
    odd = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:150.0) Gecko/20100101 Firefox/150.0"}
    full = browser.seal({**SIGNALS, "webdriver": True}, linked_id="ann", tags={"a": 1}, url="https://shop.example/")
    with Wire(server.port) as wire:
        answers = [wire.send(request(site, *each)).read() for each in ((full, odd), (browser.seal(SIGNALS),))]
    first, second = (server.api(site, f"/v4/events/{answer.json['event_id']}") for answer in answers)
    assert {"webdriver", "user_agent_mismatch"} <= {finding["code"] for finding in first["tracio"]["risk"]}
    assert not {"webdriver", "user_agent_mismatch"} & {finding["code"] for finding in second["tracio"]["risk"]}
    assert not second["tags"] and not {"linked_id", "url"} & set(second) and "probes" not in second["tracio"]


@pytest.mark.parametrize(
    "rest",
    [
        b"1.0",
        b"1.0\r\nConnection: keep-alive",
        b"1.0\r\nConnection: keep-alive\r\nHost: localhost",
        b"1.0\r\nHost: localhost\r\nConnection: keep-alive",
        b"1.1\r\nConnection: close",
        b"1.1\r\nHost: localhost\r\nConnection: close",
    ],
)
def test_a_connection_closes_when_asked_or_old(server, rest):
    with Wire(server.port) as wire:
        assert "Connection" not in wire.send(HEALTH).read().headers
        assert wire.send(b"GET /healthz HTTP/%s\r\n\r\n" % rest).read().headers["Connection"] == "close"
        assert wire.is_closed()


@pytest.mark.parametrize(
    ("data", "refusal"),
    [
        (b"\x16\x03\x01 not HTTP\r\n\r\n", (400, "request_invalid")),
        (b"GET /healthz\r\n\r\n", (400, "request_invalid")),
        *(
            (b"GET /healthz HTTP/%s\r\n%s\r\n" % (version, header), (400, "request_invalid"))
            for version in (b"0.9", b"1.2", b"2.0")
            for header in (b"", b"connection: Keep-Alive\r\n", b"Proxy-Connection: keep-alive\r\n")
        ),
        (b"GET /healthz HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n", (400, "request_invalid")),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n", (400, "request_invalid")),
        (b"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", (400, "request_invalid")),
        (b"POST / HTTP/1.1\r\nContent-Length: 10000000\r\n\r\n" + b"x" * 10**6, (413, "payload_too_large")),
        (b"GET / HTTP/1.1\r\nEndless: " + b"x" * 10**6, (431, "headers_too_large")),
        (b"GET /" + b"x" * limits.MAX_HEAD_BYTES + b" HTTP/1.1\r\n\r\n", (431, "headers_too_large")),
        (b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * (limits.MAX_HEADERS + 1) + b"\r\n", (431, "headers_too_large")),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_bad_http_is_refused_after_the_earlier_answers_and_ends_the_connection(server, data, refusal):
    with Wire(server.port) as wire:
        assert wire.send(HEALTH + data).read().status == 200
        assert wire.read().refusal == refusal
        assert wire.is_closed()


def test_an_endless_trailer_is_refused(server, site, browser):
    data = head(site, {"Transfer-Encoding": "chunked"}) + chunked(browser.seal(SIGNALS), []) + b"A: " + b"x" * 2 * 10**6
    assert exchange(server.port, data).refusal == (413, "payload_too_large")


@pytest.mark.parametrize(
    ("start", "refusal"),
    [
        (b"GET /nothing", (404, "not_found")),
        (b"GET /v1/identify", (405, "method_not_allowed")),
        (b"POST /healthz", (405, "method_not_allowed")),
        (b"POST /v1/identify", (403, "public_api_key_required")),
        (b"POST /v1/identify?key=pk_wrong%00%ff", (403, "public_api_key_not_found")),
    ],
)
def test_a_wrong_route_or_key_is_refused_and_the_connection_goes_on(server, start, refusal):
    with Wire(server.port) as wire:
        assert wire.send(start + b" HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi").read().refusal == refusal
        assert wire.send(HEALTH).read().status == 200


@pytest.mark.parametrize(
    ("origin", "is_allowed"),
    [
        ("https://shop.example", True),
        ("https://a.b.example.com", True),
        ("http://shop.example", False),
        ("https://shop.example.evil.test", False),
        ("https://notexample.com", False),
        ("https://a.example.com:8443", False),
        ("null", False),
    ],
)
def test_only_the_sites_origins_are_served(server, site, browser, origin, is_allowed):
    answer = post(server, site, browser.seal(SIGNALS), {"Origin": origin})
    preflight = exchange(server.port, head(site, {"Origin": origin}).replace(b"POST", b"OPTIONS", 1))
    assert (answer.status, preflight.status) == ((200, 204) if is_allowed else (403, 403))
    for each in (answer, preflight):
        assert each.headers["Access-Control-Allow-Origin"] == (origin if is_allowed else None)


@pytest.mark.parametrize(
    ("header", "address"),
    [
        ("100.64.1.1, 100.64.2.2", "100.64.2.2"),
        ("100.64.1.1,100.64.2.2:4711 , 127.0.0.1", "100.64.2.2"),
        ("[2001:DB8::1]:443", "2001:db8::1"),
        ("::ffff:100.64.3.3", "100.64.3.3"),
        ("100.64.1.1, unknown", "127.0.0.1"),
    ],
)
def test_the_address_is_the_last_hop_that_is_not_trusted(server, site, browser, header, address):
    result = browser.identify(SIGNALS, headers={"X-Forwarded-For": header})
    assert server.event(site, result.event_id)["ip_address"] == address


def test_the_agent_is_compressed_cacheable_and_holds_the_key(server):
    key = exchange(server.port, b"GET /v1/keys HTTP/1.1\r\n\r\n").body
    with Wire(server.port) as wire:
        answer = wire.send(b"GET /v1/agent.js HTTP/1.1\r\nAccept-Encoding: br, gzip\r\n\r\n").read()
        assert key in gzip.decompress(answer.body)
        assert wire.send(b"HEAD /v1/agent.js HTTP/1.1\r\n\r\n").read(has_body=False).status == 200
        again = f"GET /v1/agent.js HTTP/1.1\r\nIf-None-Match: {answer.headers['ETag']}\r\n\r\n"
        assert wire.send(again.encode()).read().status == 304


def test_too_deep_a_pipeline_is_cut_short(server):
    with Wire(server.port) as wire:
        wire.send(b"GET /healthz HTTP/1.1\r\n\r\n" * 2 * limits.MAX_PIPELINED)
        served = sum(1 for _ in iter(lambda: wire.read().status, 429))
        assert wire.is_closed()
    assert limits.PAUSE_PIPELINED <= served <= limits.MAX_PIPELINED  # the sooner, the busier the worker


def test_thousands_of_slow_senders_block_nobody_and_are_timed_out(server, site, browser):
    with contextlib.ExitStack() as stack:
        slow = [stack.enter_context(Wire(server.port)).send(head(site, {"Content-Length": 999})) for _ in range(5000)]
        assert browser.identify(SIGNALS).visitor_id == browser.visitor_id
        eventually(lambda: server.metrics()["tracio_connections"] > 4000)
        assert {wire.read().refusal for wire in slow} == {(408, "request_timeout")}


def test_every_kind_of_answer_on_both_ports_has_the_date(server, site, browser):
    requests = [
        HEALTH,
        request(site, browser.seal(SIGNALS)),
        b"GET /nothing HTTP/1.1\r\nHost: a\r\n\r\n",
        b"no\r\n\r\n",
    ]
    before = time.time()
    answers = [exchange(port, data) for port in (server.port, server.admin_port) for data in requests]
    for answer in answers:
        (date,) = answer.headers.get_all("Date")
        assert before - 30 < parsedate_to_datetime(date).timestamp() <= time.time()


def test_an_idle_connection_is_kept_for_as_long_as_the_setting_says(start, tmp_path, server):
    brief = start(Tracio(tmp_path / "data", "--idle-timeout", 7, workers=1))
    usual, short = ([start(Wire(port)) for port in (each.port, each.admin_port)] for each in (server, brief))
    assert all(wire.send(HEALTH).read().status for wire in usual + short)
    assert all(wire.is_closed() for wire in short)
    assert [wire.send(HEALTH).read().headers["Connection"] for wire in usual] == [None, None]


def test_a_client_that_never_reads_is_sent_little_and_then_cut_off(server):
    agent = len(exchange(server.port, b"GET /v1/agent.js HTTP/1.1\r\n\r\n").body)
    with Wire(server.port) as wire:
        wire.send(b"GET /v1/agent.js HTTP/1.1\r\n\r\n" * 1000)
        assert exchange(server.port, HEALTH).status == 200

        def servers_end():
            rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
            ports = [f"0100007F:{port:04X}" for port in (server.port, wire.socket.getsockname()[1])]
            return [(row[3], int(row[4][:8], 16)) for row in rows if row[1:3] == ports]

        queued = eventually(lambda: servers_end()[0][1])
        eventually(lambda: all(state != "01" for state, _ in servers_end()))  # no longer established
    assert queued < 2 * limits.SEND_BUFFER_BYTES + 4 * agent


@pytest.mark.parametrize("lead", [b"", HEALTH], ids=["alone", "behind another request"])
def test_unfinished_requests_share_a_budget_that_spares_ordinary_ones(start, tmp_path, lead):
    server = start(Tracio(tmp_path / "data", workers=1))
    client = server.client(site := server.add_site())
    large = lead + b"GET / HTTP/1.1\r\nEndless: " + b"x" * 60_000
    room = limits.MAX_UNFINISHED_BYTES // 60_000
    with contextlib.ExitStack() as stack:
        for _ in range(room + 100):
            stack.enter_context(Wire(server.port)).send(large)
        refused = 'tracio_requests_total{outcome="unavailable"}'
        assert eventually(lambda: (count := server.metrics()[refused]) >= 100 and count) < 110
        data = request(site, client.seal(devices.in_full(SIGNALS)))
        with Wire(server.port) as wire:
            wire.send(data[:2000])
            assert exchange(server.port, HEALTH).status == 200
            assert wire.send(data[2000:]).read().status == 200
    eventually(lambda: server.metrics()["tracio_connections"] < 10)
    with Wire(server.port) as wire:
        wire.send(large.removeprefix(lead))
        assert exchange(server.port, HEALTH).status == 200
        assert wire.send(b"\r\n\r\n").read().status == 200
