"""The backend clients of the Python and the npm package, held to one behaviour."""

import asyncio
import dataclasses
import re
import shutil
import socketserver
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from functools import cache, partial
from pathlib import Path

import pytest

from tests.harness.processes import free_port, program
from tests.harness.proxies import make_certificate
from tests.harness.server import Tracio
from tests.node import HERE, Runtime, node
from tests.processes.admin.backend import HOSTILE
from tests.processes.admin.backend import Backend as Shop
from tests.webhooks.receiver import HANG, Receiver
from tracio_client import ApiError, AsyncBackend, Backend

FORGED = f"1790000000000.{'A' * 43}"
PATIENT_S = 30
RUNTIMES = ["node", *(pytest.param(name, marks=pytest.mark.extended) for name in ("edge", "workerd", "bun"))]


def plain(result):
    """As JavaScript gives it."""
    if isinstance(result, list):
        return [plain(each) for each in result]
    return dataclasses.asdict(result) if dataclasses.is_dataclass(result) else result


def in_python(url, secret_key, on_outage="block", timeout=PATIENT_S):
    def call(method, *arguments, **named):
        with Backend(url, secret_key, on_outage=on_outage, timeout=timeout) as backend:
            result = getattr(backend, method)(*arguments, **named)
        return plain(result)

    return call


def in_asyncio(url, secret_key, on_outage="block", timeout=PATIENT_S):
    async def call(method, *arguments, **named):
        async with AsyncBackend(url, secret_key, on_outage=on_outage, timeout=timeout) as backend:
            result = await getattr(backend, method)(*arguments, **named)
        return plain(result)

    return lambda *arguments, **named: asyncio.run(call(*arguments, **named))


def in_javascript(runtime, url, secret_key, on_outage="block", timeout=PATIENT_S):
    def camel(name):
        return re.sub("_(.)", lambda found: found[1].upper(), name)

    def call(method, *arguments, **named):
        options = {"url": url, "secretKey": secret_key, "onOutage": on_outage, "timeoutMs": round(timeout * 1000)}
        parameters = [*arguments, {camel(name): value for name, value in named.items()}]
        match runtime(options=options, method=camel(method), parameters=parameters):
            case {"error": {"name": "ApiError", "status": status, "code": code}}:
                raise ApiError(status, code, "")
            case {"error": error}:
                raise ValueError(error)
            case outcome:
                return outcome["result"]

    return call


@pytest.fixture(scope="module")
def runtimes(tmp_path_factory):
    """Starts each when it is first asked for."""
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(Runtime(name, tmp_path_factory.mktemp(name))))


@pytest.fixture(params=["python", "asyncio", *RUNTIMES])
def client(request, runtimes):
    in_either_python = {"python": in_python, "asyncio": in_asyncio}
    return in_either_python.get(request.param) or partial(in_javascript, runtimes(request.param))


@pytest.fixture
def shop(server):
    return Shop(server)


@contextmanager
def answering(reply):
    """A server that sends this to each request, and hangs up."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            received = b""
            while not received.endswith(b"}") and (data := self.request.recv(4096)):
                received += data
            self.request.sendall(reply)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def gist(answer):
    return answer["decision"], *(reason["code"] for reason in answer["reasons"])


def test_it_decides_once_and_repeats_the_answer_only_for_the_same_key(client, shop):
    call, visit = client(f"{shop.server.admin_url}/", shop.site.secret_key), shop.visit()
    question = {"linked_id": HOSTILE, "action": "signup"}
    first = call("decide", visit.event_id, **question, idempotency_key="order-1")
    assert (gist(first), first["first_use"], first["outage"]) == (("allow",), True, False)
    assert first["visitor"] == {"id": visit.visitor_id, "accounts": 1, "related_accounts": 1, "fraud_accounts": 0}
    assert first["account"] == {"new_device": True, "devices": 1, "familiar": False, "known": False}
    assert (first["event"]["event_id"], first["decision_id"]) == (visit.event_id, None)
    assert call("decide", visit.event_id, **question, idempotency_key="order-1") == first
    again = call("decide", visit.event_id, **question)
    assert (gist(again), again["retry"]) == (("block", "already_used"), True)


def test_the_other_calls_do_what_they_say(client, shop):
    call, visit = client(shop.server.admin_url, shop.site.secret_key), shop.visit()

    def decide():
        return call("decide", shop.visit().event_id, linked_id="bob", confirm=False)

    call("decide", visit.event_id, linked_id=HOSTILE)
    call("update_event", visit.event_id, tags={"plan": "trial"}, suspect=False)
    event = call("event", visit.event_id)
    assert (event["linked_id"], event["tags"], event["suspect"]) == (HOSTILE, {"plan": "trial"}, False)
    assert decide()["visitor"]["accounts"] == 2
    call("remove_pair", visit.visitor_id, HOSTILE)
    entry_id = call("add_to_list", "block", "account", "bob", note="chargeback")
    assert gist(decide()) == ("block", "blocked_account")
    call("remove_from_list", entry_id)
    assert (gist(answer := decide()), answer["visitor"]["accounts"]) == (("allow",), 1)
    assert call("split", answer["event"]["event_id"]) == shop.visit().visitor_id != visit.visitor_id
    call("erase_visitor", visit.visitor_id)
    with pytest.raises(ApiError, match="404"):
        call("event", visit.event_id)
    with pytest.raises(ValueError):
        call("erase_visitor", "..")


def test_without_an_event_id_the_server_still_decides(client, shop):
    call = client(shop.server.admin_url, shop.site.secret_key)
    for missing in (None, ""):
        answer = call("decide", missing, linked_id="ann")
        assert (gist(answer), answer["visitor"], answer["event"]) == (("review", "no_event"), None, None)
        assert not answer["account"]["known"]
    call("update_event", answer["decision_id"], linked_id="ann")
    renewal = call("decide", None, linked_id="ann", expect_event=False)
    assert (gist(renewal), renewal["account"]["known"]) == (("allow",), True)
    call("add_to_list", "block", "address", "203.0.113.7")
    assert gist(call("decide", None, ip_address="203.0.113.7")) == ("block", "blocked_address")


def test_an_accounts_devices_are_listed_and_revoked(client, shop):
    call, visit = client(shop.server.admin_url, shop.site.secret_key), shop.pair(0, HOSTILE)
    (device,) = call("devices", HOSTILE)
    assert (device["visitor_id"], device["trusted"]) == (visit.visitor_id, True)
    assert [device] == shop.call("/v4/devices", linked_id=HOSTILE)["devices"]
    with pytest.raises(ApiError, match="404 device_not_found"):
        call("revoke_device", device["id"], "bob")
    call("revoke_device", device["id"], HOSTILE)
    assert call("devices", HOSTILE) == []


def test_facts_and_an_email_reach_the_server_and_a_label_counts_for_connected_accounts(client, shop):
    call, facts = client(shop.server.admin_url, shop.site.secret_key), {"amount": 129.5, "card": "é", "gift": False}
    answer = call("decide", shop.visit().event_id, linked_id=HOSTILE, email="A.nn+1@gmail.com", facts=facts)
    assert answer["email"] == {"normalized": "ann@gmail.com", "domain": "gmail.com", "disposable": False, "accounts": 1}
    assert (answer["facts"], answer["failed"]) == (facts, [])
    call("label", "fraud", linked_id=HOSTILE, note="chargeback")
    later = call("decide", shop.visit().event_id, linked_id="bob")
    assert (later["visitor"]["fraud_accounts"], later["email"], later["facts"]) == (1, None, None)
    graph = call("connections", linked_id=HOSTILE, depth=2, claimed=False)
    assert (graph["accounts"], graph) == ([HOSTILE, "bob"], shop.call("/v4/connections", linked_id=HOSTILE))


def test_an_amount_may_be_a_decimal(shop):
    call = in_python(shop.server.admin_url, shop.site.secret_key)
    assert call("decide", None, facts={"amount": Decimal("19.99")})["facts"] == {"amount": 19.99}


def test_the_caller_must_choose_what_an_outage_means(client):
    with pytest.raises(ValueError):
        client(f"http://127.0.0.1:{free_port()}", "sk_1", on_outage=None)("decide", "")


@pytest.mark.parametrize("choice", ["allow", "block"])
def test_an_outage_gets_the_callers_choice(client, start, choice):
    urls = {f"http://127.0.0.1:{free_port()}": PATIENT_S, start(Receiver(502)).url: PATIENT_S}
    for url, timeout in (urls | {start(Receiver(HANG)).url: 0.1}).items():
        for event_id in (FORGED, "", None):
            answer = client(url, "sk_1", choice, timeout)("decide", event_id)
            assert (gist(answer), answer["outage"]) == ((choice, "outage"), True)


@pytest.mark.parametrize("reply", [b"", b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"decision": '])
def test_a_server_that_dies_while_it_answers_is_an_outage(client, start, reply):
    assert gist(client(start(answering(reply)), "sk_1", "review")("decide", FORGED)) == ("review", "outage")


def test_another_protocols_port_never_fails_open(client, start):
    with pytest.raises((ApiError, ValueError), match="HTTP"):
        client(start(answering(b"SSH-2.0-OpenSSH_9.2\r\n")), "sk_1", "allow")("decide", FORGED)


def test_without_redis_a_genuine_event_fails_open_and_a_forged_one_does_not(start, new_redis, runtimes, tmp_path):
    redis = new_redis()
    shop = Shop(start(Tracio(tmp_path / "data", "--redis", f"a={redis.url}", workers=1)))
    clients = in_python, partial(in_javascript, runtimes("node"))
    calls = [client(shop.server.admin_url, shop.site.secret_key, "allow") for client in clients]
    visits = [shop.visit() for _ in calls]
    redis.stop()
    for call, visit in zip(calls, visits, strict=True):
        assert gist(call("decide", visit.event_id)) == ("allow", "outage")
        assert gist(call("decide", FORGED)) == ("block", "unknown_event")


def test_nothing_malformed_can_pass_for_an_outage(client):
    call = client(f"http://127.0.0.1:{free_port()}", "sk_1", "allow")
    for event_id in (0, [], " ", "undefined", [FORGED], f"{FORGED}\n", f"../{FORGED}", FORGED * 10_000):
        assert gist(call("decide", event_id)) == ("block", "unknown_event")
    with pytest.raises(ApiError, match="413"):
        call("decide", FORGED, linked_id="a" * 1_000_000)
    with pytest.raises(ValueError):
        call("decide", FORGED, idempotency_key="a\r\nb")


def test_a_mistake_in_the_set_up_never_fails_open(client, shop, start, tmp_path):
    server, key, elsewhere = shop.server, shop.site.secret_key, start(Receiver())
    with pytest.raises(ApiError, match="403"):
        client(server.admin_url, "sk_wrong", "allow")("decide", FORGED)
    with pytest.raises(ApiError, match="404"):
        client(server.url, key, "allow")("decide", FORGED)
    for status in (200, 307, 429):
        with pytest.raises(ApiError, match=f"{status} unexpected_response"):
            client(start(Receiver(status, elsewhere.url)).url, key, "allow")("decide", FORGED)
    assert elsewhere.posts == []
    with pytest.raises(ValueError):  # as is Python's error for a certificate
        client(start(Receiver(certificate=make_certificate(tmp_path))).url, key, "allow")("decide", FORGED)


def test_threads_share_the_python_client_and_one_of_them_has_the_first_use(shop):
    event_id = shop.visit().event_id
    backend = Backend(shop.server.admin_url, shop.site.secret_key, on_outage="allow", timeout=PATIENT_S)
    with backend, ThreadPoolExecutor(20) as threads:
        answers = list(threads.map(backend.decide, [event_id] * 20))
    assert sorted(answer.decision for answer in answers) == ["allow"] + ["block"] * 19
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(answers[0])


@pytest.mark.slow
def test_the_npm_package_has_types_that_demand_the_choice(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "tracio/agent", tmp_path / "node_modules/tracio-agent")
    shutil.copy(HERE / "typed.mts", tmp_path)
    flags = "--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "--lib", "es2022"
    command = [program("node"), HERE / "node_modules/typescript/bin/tsc", *flags, "typed.mts"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("name", RUNTIMES)
def test_the_fetch_for_fingerprints_sdk_reaches_tracio_and_follows_no_redirect(runtimes, name, server, start):
    def fetch(url):
        return runtimes(name)(options={"url": url}, method="fetchAt", parameters=["https://sdk.example/openapi.json"])

    elsewhere = start(Receiver())
    assert fetch(server.admin_url) == {"result": 200}
    assert "redirect" in fetch(start(Receiver(307, elsewhere.url)).url)["error"]["message"]
    assert elsewhere.posts == []


def test_fingerprints_node_sdk_reaches_tracio_in_every_region(shop):
    visit = shop.visit()
    read = node("regions.js", url=shop.server.admin_url, apiKey=shop.site.secret_key, eventId=visit.event_id)
    assert read == dict.fromkeys(("undefined", "EU", "AP", "Global"), visit.event_id)
