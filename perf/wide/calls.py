"""Each call of both clients, and the routes and pages that no client calls."""

import json
import subprocess
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from perf.wide.host import BUSY_ACCOUNT, Host, Job, timed
from tracio.processes.admin.dashboard.forms import packed

Arguments = tuple[list[str], dict[str, Any]]


def _pair(host: Host) -> Arguments:
    visit, account = host.member()
    return [str(visit.visitor_id), account], {}


def _device(host: Host) -> Arguments:
    _, account = host.member()
    return [host.backend.devices(account)[0].id, account], {}


CLIENT_CALLS: dict[str, Callable[[Host], Arguments]] = {
    "decide": lambda host: ([host.visit().event_id], {"linked_id": host.name(), "action": "signup"}),
    "event": lambda host: ([host.old()["event_id"]], {}),
    "update_event": lambda host: ([host.visit().event_id], {"linked_id": host.name()}),
    "remove_pair": _pair,
    "devices": lambda host: ([BUSY_ACCOUNT], {}),
    "revoke_device": _device,
    "label": lambda host: (["fraud"], {"linked_id": host.member()[1]}),
    "connections": lambda host: ([], {"linked_id": BUSY_ACCOUNT}),
    "split": lambda host: ([host.member()[0].event_id], {}),
    "add_to_list": lambda host: (["block", "account", host.name()], {}),
    "remove_from_list": lambda host: ([host.backend.add_to_list("block", "account", host.name())], {}),
    "erase_visitor": lambda host: ([host.old()["visitor_id"]], {}),
}


def _in_python(name: str, host: Host) -> float:
    arguments, named = CLIENT_CALLS[name](host)
    return timed(getattr(host.backend, name), *arguments, **named)


@cache
def _node(host: Host) -> "subprocess.Popen[str]":
    command = ["node", str(Path(__file__).with_name("call.mjs")), host.server.admin_url, host.site.secret_key]
    return host.stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))


def _in_node(name: str, host: Host) -> float:
    (arguments, named), node = CLIENT_CALLS[name](host), _node(host)
    assert node.stdin and node.stdout
    print(json.dumps([name, arguments, named]), file=node.stdin, flush=True)
    return float(node.stdout.readline())


@cache
def _analyst(host: Host) -> httpx.Client:
    """With a session and a key."""
    headers = {"Authorization": f"Bearer {host.site.secret_key}"}
    client = httpx.Client(base_url=host.server.admin_url, headers=headers, timeout=60, follow_redirects=True)
    host.stack.enter_context(client).post("/login", data={"key": host.site.secret_key})
    return client


def _request(name: str, host: Host) -> float:
    """The name is a method and a path, whose fields are an old event's."""
    method, path = name.split()
    path = path.format_map({field: quote(str(value)) for field, value in host.old().items()})
    return timed(lambda: _analyst(host).request(method, path).raise_for_status())


def _form(path: str, fields: Callable[[Host], dict[str, str]], host: Host) -> float:
    token = _analyst(host).get("/lists").text.partition('name="token" value="')[2].partition('"')[0]
    form = {"token": token, "back": "/install", **fields(host)}
    return timed(lambda: _analyst(host).post(path, data=form).raise_for_status())


def _public(path: str, host: Host) -> float:
    return timed(lambda: _analyst(host).get(host.server.url + path).raise_for_status())


def _sign_in_and_out(host: Host) -> float:
    with httpx.Client(base_url=host.server.admin_url) as person:
        return timed(person.post, "/login", data={"key": host.site.secret_key}) + timed(person.post, "/logout")


def _review(host: Host) -> dict[str, str]:
    return {"event_id": str(host.backend.decide(linked_id=host.name()).decision_id), "verdict": "fraud"}


_SAME_JOB = (
    *("GET /v4/events?limit=100", "GET /v4/events?visitor_id={visitor_id}&start=0", "GET /v4/decisions?limit=100"),
    *("GET /v4/events?account={linked_id}&start=0", "GET /v4/lists?limit=100", "GET /metrics", "GET /healthz"),
    *("GET /readyz", "DELETE /v4/accounts?linked_id={linked_id}", "DELETE /v4/visitors?linked_id={linked_id}"),
    *("GET /site", "GET /events", "GET /events?q={ip_address}", "GET /events/{event_id}", "GET /visitors/{visitor_id}"),
    *("GET /lists", "GET /audit-log", "GET /accuracy", "GET /health", "GET /install"),
)
_GROWING = (
    *(f"GET /v4/export?linked_id={BUSY_ACCOUNT}", "GET /?period=30d", "GET /accounts?q=amily-1", "GET /rings"),
    *(f"GET /account?linked_id={BUSY_ACCOUNT}", f"GET /connections?linked_id={BUSY_ACCOUNT}", "GET /sharing?period=7d"),
    *("GET /reviews", "GET /rules?period=30d", "GET /lists?format=csv", "GET /events?decision=review&format=csv"),
)
_FORMS: dict[str, Callable[[Host], dict[str, str]]] = {
    "/reviews": _review,
    "/rules": lambda host: {"text": host.rules.read_text()},
    "/lists": lambda host: {"list": "block", "kind": "account", "value": host.name()},
    "/actions": lambda host: {"action": "erase_with_devices", "account": packed(BUSY_ACCOUNT)},
}

JOBS = [
    Job("a first visit, by the Python client", lambda host: timed(host.visit)),
    *(Job(f"GET {path}, on the public port", partial(_public, path)) for path in ("/v1/agent.js", "/v1/keys")),
    *(
        Job(f"{language}: {name}", partial(call, name), name in ("devices", "connections"))
        for name in CLIENT_CALLS
        for language, call in (("Python", _in_python), ("Node", _in_node))
    ),
    *(Job(name, partial(_request, name)) for name in _SAME_JOB),
    *(Job(name, partial(_request, name), grows=True, samples=3) for name in _GROWING),
    *(Job(f"POST {path}", partial(_form, path, each), path != "/lists", 3) for path, each in _FORMS.items()),
    Job("POST /login and /logout", _sign_in_and_out),
]
