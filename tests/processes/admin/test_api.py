import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import fingerprint_server_sdk as sdk
import httpx
import pytest
from jsonschema import Draft202012Validator
from starlette.routing import compile_path

from tests.harness import devices
from tests.processes.admin.backend import HOSTILE, Backend, ids
from tracio.processes.admin.app import ROUTES
from tracio.processes.admin_port import INTERNAL

DECISIONS = [("/v4/decisions", "POST"), ("/v4/events/{event_id}/decision", "POST")]


def day_counts(event):
    return {measure: windows["24_hours"] for measure, windows in event["velocity"].items()}


def test_fingerprints_sdk_drives_all_four_routes(backend):
    api = sdk.FingerprintApi(sdk.Configuration(api_key=backend.site.secret_key, host=f"{backend.server.admin_url}/v4"))
    first, second = backend.visit(), backend.visit(linked_id="ann", tags={"plan": 2}, url="https://shop.test/a")
    event = api.get_event(second.event_id)
    assert (event.identification.visitor_id, event.identification.visitor_found) == (first.visitor_id, True)
    assert event.identification.last_seen_at == second.last_seen_at
    assert (event.browser_details.browser_name, event.os, event.os_version) == ("Chrome", "Windows", "11")
    assert (event.linked_id, event.tags, event.velocity.events.var_5_minutes, event.vpn) == (
        "ann",
        {"plan": 2},
        2,
        None,
    )
    api.update_event(first.event_id, sdk.EventUpdate(suspect=True))
    page = api.search_events(suspect=True, start=datetime.now(UTC) - timedelta(hours=1), total_hits=5)
    assert ([each.event_id for each in page.events], page.total_hits) == (ids(first), 1)
    with pytest.raises(sdk.ApiException) as refused:
        api.search_events(jailbroken=True)
    assert refused.value.status == 400
    api.delete_visitor_data(first.visitor_id)
    with pytest.raises(sdk.ApiException) as refused:
        api.get_event(first.event_id)
    assert (refused.value.status, refused.value.data.error.code) == (404, "event_not_found")


def test_events_can_be_read_at_once_by_many_backends(backend):
    def round_trip(device):
        result = backend.visit(device)
        return backend.event(result)["identification"]["visitor_id"] == result.visitor_id

    with ThreadPoolExecutor(24) as pool:
        assert all(pool.map(round_trip, range(24)))


def test_filters_combine_and_pages_cover_each_event_once(backend):
    a = backend.visit(1, "100.64.1.1", linked_id="ann", url="https://shop.test/a")
    b = backend.visit(2, "100.64.1.2", linked_id="ann", url="https://shop.test.example/a")
    c = backend.visit(1, "2001:db8::1")
    backend.patch(b, suspect=True)
    backend.patch(c, suspect=False)
    middle = backend.event(b)["timestamp"]
    for query, expected in (
        ({}, [c, b, a]),
        ({"reverse": "true"}, [a, b, c]),
        ({"visitor_id": a.visitor_id}, [c, a]),
        ({"linked_id": "ann"}, [b, a]),
        ({"linked_id": "ann", "visitor_id": a.visitor_id}, [a]),
        ({"linked_id": "ann", "suspect": "true"}, [b]),
        ({"linked_id": "ann", "ip_address": "100.64.1.1"}, [a]),
        ({"ip_address": "100.64.1.2"}, [b]),
        ({"ip_address": "100.64.1.0/24"}, [b, a]),
        ({"ip_address": "2001:DB8::/32"}, [c]),
        ({"url": "https://shop.test/a"}, [a]),
        ({"origin": "https://shop.test"}, [a]),
        ({"suspect": "false"}, [c]),
        ({"suspect": "false", "visitor_id": a.visitor_id}, [c]),
        ({"start": middle, "end": middle, "linked_id": "ann", "visitor_id": b.visitor_id}, [b]),
        ({"end": middle - 10**6}, []),
    ):
        found, page = [], {"pagination_key": ""}
        while "pagination_key" in page:
            page = backend.call("/v4/events", limit=2, pagination_key=page["pagination_key"], **query)
            found += [event["event_id"] for event in page["events"]]
        assert found == ids(*expected), query


def test_an_update_replaces_the_browsers_claim_in_velocity_and_search(backend):
    forged = backend.visit(1, "100.64.1.1", linked_id="ann")
    other = backend.visit(2, "100.64.1.1", linked_id="ann")
    last = backend.visit(1, "100.64.1.1", linked_id="bob")
    assert day_counts(backend.event(last)) == {
        **{"events": 2, "distinct_ip": 1, "distinct_linked_id": 2, "ip_events": 3},
        **{"distinct_ip_by_linked_id": 1, "distinct_visitor_id_by_linked_id": 1},
    }
    assert backend.event(forged)["tracio"]["linked_id_source"] == "browser"
    assert day_counts(backend.event(other))["distinct_visitor_id_by_linked_id"] == 2
    backend.patch(forged, linked_id="bob", tags={"checked": True})
    event = backend.event(forged)
    assert (event["linked_id"], event["tags"], event["tracio"]["linked_id_source"]) == (
        "bob",
        {"checked": True},
        "backend",
    )
    assert day_counts(backend.event(last))["distinct_linked_id"] == 1
    assert day_counts(backend.event(other))["distinct_visitor_id_by_linked_id"] == 1
    assert (backend.found(linked_id="ann"), backend.found(linked_id="bob")) == (ids(other), ids(last, forged))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: backend.patch(forged, linked_id=name), "wxyz"))
    assert [name for name in "wxyz" if backend.found(linked_id=name)] == [backend.event(forged)["linked_id"]]


def test_a_key_sees_its_own_site_alone(backend):
    result, stranger = backend.visit(linked_id="ann"), Backend(backend.server)
    backend.event(result)
    assert stranger.found() == stranger.found(visitor_id=result.visitor_id) == stranger.found(linked_id="ann") == []
    assert stranger.refusal(f"/v4/events/{result.event_id}").code == "event_not_found"
    assert stranger.refusal(f"/v4/visitors/{result.visitor_id}", "DELETE").code == "visitor_not_found"
    assert backend.visit().visitor_id == result.visitor_id


def test_hostile_text_stays_text(backend):
    tags = {HOSTILE: [HOSTILE, "\ud800"]}
    browser = backend.server.client(backend.site)
    signals = {**devices.laptop(), "user_agent": HOSTILE, "model": HOSTILE}
    result = browser.identify(signals, HOSTILE + "\ud800", tags, url=HOSTILE)
    event = backend.event(result)
    assert (event["linked_id"], event["tags"], event["url"]) == (HOSTILE + "\ufffd", tags, HOSTILE)
    assert backend.found(linked_id=event["linked_id"]) == backend.found(url=HOSTILE) == ids(result)
    backend.patch(result, linked_id="\udfff" + HOSTILE, tags={"again": tags})
    assert backend.event(result)["tags"] == {"again": tags}
    assert backend.found(linked_id="\ufffd" + HOSTILE) == ids(result)


def test_a_bad_parameter_is_named(server):
    backend = Backend(server)
    for name, value in (
        *(
            ("limit", 0),
            ("limit", 101),
            ("limit", "ten"),
            ("frida", "true"),
            ("visitor_id", "' OR 1"),
            ("start", "soon"),
        ),
        *(
            ("ip_address", "1.2.3"),
            ("suspect", "maybe"),
            ("suspect", "null"),
            ("pagination_key", "1.x"),
            ("origin", "x"),
        ),
    ):
        refusal = backend.refusal("/v4/events", **{name: value})
        assert (refusal.status, refusal.code, refusal.message.split()[0]) == (400, "request_cannot_be_parsed", name)
    path = f"/v4/events/{backend.visit().event_id}"
    for name, value in (("tags", [1]), ("tags", {"a": float("nan")}), ("linked_id", 7), ("suspect", 1), ("vpn", True)):
        refusal = backend.refusal(path, "PATCH", {name: value})
        assert (refusal.status, refusal.message.split()[0]) == (400, name)


def test_every_error_has_the_same_body(server):
    backend = Backend(server)
    assert backend.refusal("/nowhere").status == 404
    assert backend.refusal("/v4/events", "POST").status == 405
    assert backend.refusal("/v4/events/1.x", "PATCH", {"linked_id": "x" * 140_000}).status == 413
    backend.site = backend.site._replace(secret_key="sk_wrong")
    assert backend.refusal("/v4/events").code == "secret_api_key_not_found"
    with socket.create_connection(("127.0.0.1", server.admin_port)) as connection:
        connection.sendall(b"not http\r\n\r\n")
        assert json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2]) == {
            "error": {"code": "request_cannot_be_parsed", "message": "the request is not valid HTTP"}
        }


def test_the_openapi_document_and_the_metrics_cover_an_event(server):
    backend, before = Backend(server), server.metrics()
    event, after = backend.event(backend.visit(linked_id="ann")), server.metrics()
    document = backend.call("/openapi.json")
    Draft202012Validator({**document, "$ref": "#/components/schemas/Event"}).validate(event)
    described = {(path, method.upper()) for path, operations in document["paths"].items() for method in operations}
    served = {(compile_path(path)[1], method) for path in ROUTES if path.startswith("/v4/") for method in ROUTES[path]}
    assert described == served | set(DECISIONS)
    for name in ('tracio_requests_total{outcome="new"}', 'tracio_stage_seconds_bucket{le="+Inf",stage="resolve"}'):
        assert after[name] == before[name] + 1


def test_only_these_routes_answer_without_a_key_or_a_session(server):
    answers = {
        (method, path): httpx.request(method, server.admin_url + re.sub(r"{\w+}", "x", path), follow_redirects=True)
        for path, method in [*DECISIONS, *((path, method) for path in ROUTES for method in ROUTES[path])]
    }
    for route, answer in answers.items():
        if route[1] in ("/metrics", "/openapi.json", "/healthz", "/readyz"):
            assert answer.status_code == 200
        elif route[1].startswith(INTERNAL):
            assert answer.status_code == 404
        elif answer.status_code == 200:
            assert "Sign in" in answer.text, route
        else:
            assert answer.json()["error"]["code"] in ("secret_api_key_required", "secret_api_key_not_found"), route


@pytest.mark.parametrize(
    ("method", "path", "successor"),
    [
        ("GET", "/events/abc", "GET /v4/events/{event_id}"),
        ("PUT", "/events/abc", "PATCH /v4/events/{event_id}"),
        ("GET", "/events/search", "GET /v4/events,"),
        ("GET", "/visitors/abc", "GET /v4/events?visitor_id="),
        ("DELETE", "/visitors/abc", "DELETE /v4/visitors/"),
    ],
)
def test_a_call_to_fingerprints_v3_is_told_its_successor(server, method, path, successor):
    for key in ({"headers": {"Auth-API-Key": "k", "Accept": "text/html"}}, {"params": {"api_key": "k"}}):
        answer = httpx.request(method, server.admin_url + path, **key)
        assert answer.status_code == 404 and successor in answer.json()["error"]["message"]
