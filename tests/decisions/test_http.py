"""HTTP as a decider speaks it."""

import json
import re

import pytest

from tests.decisions.deciding import outcome
from tests.harness.wire import Wire, exchange

BODY = b'{"linked_id": "ann", "action": "signup"}'
CLOSE = "Connection: close\r\n"


def call(backend, event_id, body=BODY, more="", key=None, version="1.1"):
    return (
        f"POST /v4/events/{event_id}/decision HTTP/{version}\r\nHost: a\r\n{more}"
        f"Authorization: Bearer {key or backend.site.secret_key}\r\nContent-Length: {len(body)}\r\n\r\n"
    ).encode() + body


def seen(answer):
    headers = {name.lower(): value for name, value in answer.headers.items()}
    assert headers.pop("date")
    headers.pop("connection", None)
    return answer.status, headers, answer.body


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"more": "Idempotency-Key: once \r\n"}, 200),
        ({"key": "sk_wrong"}, 403),
        ({"body": b'{"linked_id": 7}'}, 400),
        ({"body": b"\xff"}, 400),
        ({"more": f"Idempotency-Key: {'k' * 1025}\r\n"}, 400),
    ],
)
def test_a_connections_last_request_gets_the_same_answer(backend, server, options, status):
    event_id, closing = backend.visit().event_id, options | {"more": options.get("more", "") + CLOSE}
    usual, last = (seen(exchange(server.admin_port, call(backend, event_id, **each))) for each in (options, closing))
    assert usual == last
    assert usual[0] == status


def test_a_read_only_key_is_refused(backend, server):
    key = re.search(r"sk_\w+", server.cli("site", "add-key", backend.site.name, "--read-only"))[0]
    answer = exchange(server.admin_port, call(backend, backend.visit().event_id, key=key))
    assert answer.refusal == (403, "feature_not_enabled")


def test_pipelined_calls_are_answered_in_their_order(backend, server):
    first, second = backend.visit(1), backend.visit(2)
    health = b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"
    with Wire(server.admin_port) as wire:
        wire.send(call(backend, first.event_id) * 2 + health + call(backend, second.event_id))
        answers = [wire.read().json for _ in range(4)]
        assert outcome(wire.send(call(backend, second.event_id)).read().json) == ("block", "already_used")
    assert answers.pop(2) == {"status": "ok"}
    assert [(each["visitor"]["id"], *outcome(each)) for each in answers] == [
        (first.visitor_id, "allow"),
        (first.visitor_id, "block", "already_used"),
        (second.visitor_id, "allow"),
    ]


def test_a_call_may_come_byte_by_byte_and_one_that_stalls_is_refused_and_uses_nothing(backend, server):
    data = call(backend, backend.visit().event_id)
    with Wire(server.admin_port) as stalled:
        assert stalled.send(data[:-1]).read().refusal == (408, "request_read_timeout")
        assert stalled.is_closed()
    with Wire(server.admin_port) as slow:
        for byte in data:
            slow.send(bytes([byte]))
        assert json.loads(slow.read().body)["first_use"]


def test_an_old_client_is_hung_up_on_after_its_answer(backend, server):
    with Wire(server.admin_port) as wire:
        wire.send(call(backend, backend.visit().event_id, more="Connection: keep-alive\r\n", version="1.0"))
        assert outcome(wire.read().json) == ("allow",)
        assert wire.is_closed()


def test_decisions_go_on_when_redis_forgets_their_scripts(backend, server):
    assert backend.sign_up(1, "ann")["visitor"]["accounts"] == 1
    server.private_redis().script_flush()
    assert backend.sign_up(1, "bob")["visitor"]["accounts"] == 2
