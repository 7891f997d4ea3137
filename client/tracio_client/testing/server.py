"""The admin port's routes, in memory. The real clients call them, so their checks and outages are the real ones."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

from tracio_client.backend import AsyncBackend, Backend
from tracio_client.decision import Outcome
from tracio_client.errors import ApiError
from tracio_client.testing.decider import Decider, Inputs, Rule
from tracio_client.testing.site import Event, Site, new_id

Client = TypeVar("Client", Backend, AsyncBackend)

_EMAIL = re.compile(r"\s*[^\s@]+@[^\s@]+\s*")


class FakeTracio:
    """One site, with no rules or list entries. `questions` has every decision's; `is_down` makes an outage."""

    def __init__(self) -> None:
        self.questions: list[dict[str, Any]] = []
        self.is_down = False
        self._site = Site()
        self._decider = Decider(self._site)
        self._answers: dict[tuple[str, str, bytes | None], Any] = {}  # for repeats
        self._lock = threading.Lock()

    def backend(self, *, on_outage: Outcome) -> Backend:
        return self._client(Backend, on_outage)

    def async_backend(self, *, on_outage: Outcome) -> AsyncBackend:
        return self._client(AsyncBackend, on_outage)

    def visit(self, browser: str = "", *, looks_like: str | None = None, ip_address: str = "203.0.113.1") -> str:
        """A fresh event ID of the browser with that name. A new one that looks like another shares its visitor."""
        with self._lock:
            site = self._site
            own = site.browsers.get(browser)
            alike = own or (None if looks_like is None else site.browsers[looks_like])
            storage = own.storage if own and own.storage not in site.revoked else new_id()
            site.browsers[browser] = site.add_event(alike.visitor_id if alike else new_id(), storage, ip_address)
            return site.browsers[browser].id

    def add_rule(
        self, id: str, then: Literal["review", "block"], when: Callable[[Inputs], object], *, always: bool = False
    ) -> None:
        self._decider.rules.append(Rule(id, then, when, always))

    async def request(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], timeout_s: float
    ) -> Any:
        if self.is_down:
            raise ConnectionRefusedError("the fake is down")
        parts = urlsplit(path)
        _, _, resource, *rest = map(unquote, parts.path.split("/"))
        given = json.loads(body) if body else dict(parse_qsl(parts.query, keep_blank_values=True))
        with self._lock:
            if not (key := headers.get("Idempotency-Key")):
                return getattr(self, "_".join(["", method.lower(), resource, *rest[1:]]))(*rest[:1], **given)
            if (key, path, body) not in self._answers:
                self._answers[key, path, body] = self._decide(rest[0] if rest else None, given)
            return self._answers[key, path, body]

    def close(self) -> None:
        pass

    def _client(self, kind: type[Client], on_outage: Outcome) -> Client:
        client = kind("http://127.0.0.1", "fake", on_outage=on_outage)
        client._connections = self
        return client

    def _decide(self, event_id: str | None, question: dict[str, Any]) -> dict[str, Any]:
        _demand(isinstance(question.get("linked_id", ""), str), "linked_id must be text")
        _demand(not question.get("email") or _EMAIL.fullmatch(question["email"]), "email is invalid")
        facts = question.get("facts", {}).values()
        _demand(not any(isinstance(each, list | dict) for each in facts), "facts must be flat")
        self.questions.append({"event_id": event_id} | question)
        return self._decider.decide(event_id, question)

    def _event(self, event_id: str) -> Event:
        if event_id not in self._site.events:
            raise _missing("event")
        return self._site.events[event_id]

    def _get_events(self, event_id: str) -> dict[str, Any]:
        if not (event := self._event(event_id)).visitor_id:
            raise _missing("event")
        return event.shown()

    def _patch_events(self, event_id: str, linked_id: str | None = None, **fields: Any) -> None:
        event = self._event(event_id)
        _demand(event.visitor_id or (linked_id and not fields), "the body must have a linked_id and nothing else")
        event.fields |= fields
        if linked_id is not None:
            self._site.confirm(event, linked_id, is_trusted=True)

    def _post_events_split(self, event_id: str) -> dict[str, str]:
        storage, visitor_id = self._event(event_id).storage, new_id()
        for event in self._site.events.values():
            if event.storage == storage:
                event.visitor_id = visitor_id
        return {"visitor_id": visitor_id}

    def _delete_visitors(self, visitor_id: str) -> None:
        site = self._site
        if not any(event.visitor_id == visitor_id for event in site.events.values()):
            raise _missing("visitor")
        site.events = {id: event for id, event in site.events.items() if event.visitor_id != visitor_id}
        site.browsers = {name: event for name, event in site.browsers.items() if event.visitor_id != visitor_id}

    def _get_devices(self, linked_id: str) -> dict[str, Any]:
        site, devices = self._site, dict[str, Any]()
        for tie in site.ties_of(linked_id):
            if tie.storage not in site.revoked:
                first = {"id": tie.storage, "visitor_id": tie.visitor_id, "first_seen_at": tie.timestamp}
                device = devices.pop(tie.storage, first | dict.fromkeys(("browser", "os", "country")))
                latest = {"last_seen_at": tie.timestamp, "trusted": device.get("trusted") or tie.is_trusted}
                devices[tie.storage] = device | latest
        return {"devices": list(reversed(devices.values()))}

    def _delete_devices(self, id: str, linked_id: str) -> None:
        self._revoke("device", [tie for tie in self._site.ties_of(linked_id) if tie.storage == id])

    def _delete_pairs(self, visitor_id: str, linked_id: str) -> None:
        self._revoke("pair", [tie for tie in self._site.ties_of(linked_id) if tie.visitor_id == visitor_id])

    def _revoke(self, noun: str, ties: list[Event]) -> None:
        if not ties:
            raise _missing(noun)
        self._site.revoke(ties)

    def _post_labels(self, label: str, linked_id: str = "", event_id: str = "", note: str = "") -> None:
        _demand(label in ("fraud", "legitimate"), "label must be fraud or legitimate")
        _demand(bool(linked_id) != bool(event_id), "linked_id or event_id is required, and only one of them")
        if account := linked_id or self._event(event_id).linked_id:
            self._site.labels[account] = label

    def _get_connections(
        self, linked_id: str = "", visitor_id: str = "", depth: str = "2", claimed: str = "", attempted: str = ""
    ) -> dict[str, Any]:
        if attempted:
            raise ApiError(400, "not_in_the_fake", "the fake keeps no attempts")
        _demand(bool(linked_id) != bool(visitor_id), "visitor_id or linked_id is required, and only one of them")
        pairs = {(tie.visitor_id, tie.linked_id or "") for tie in self._site.ties()}
        visitors, accounts, found = {visitor_id} - {""}, {linked_id} - {""}, set[tuple[str, str]]()
        for _ in range(int(depth)):
            found = {pair for pair in pairs if pair[0] in visitors or pair[1] in accounts}
            visitors, accounts = visitors | {pair[0] for pair in found}, accounts | {pair[1] for pair in found}
        links = [{"visitor_id": pair[0], "linked_id": pair[1], "source": "backend"} for pair in sorted(found)]
        return {"visitors": sorted(visitors), "accounts": sorted(accounts), "links": links, "truncated": False}

    def _post_lists(self, list: str, kind: str, value: str, note: str = "", expires_at: int = 0) -> dict[str, str]:
        is_range = kind == "address" and "/" in value
        if is_range or expires_at or kind in ("asn", "country"):
            raise ApiError(400, "not_in_the_fake", "the fake has no ranges, networks, countries or expiry")
        entry_id = new_id()
        self._decider.entries[entry_id] = list, kind, value.lower() if kind in ("email", "domain") else value
        return {"id": entry_id}

    def _delete_lists(self, entry_id: str) -> None:
        if not self._decider.entries.pop(entry_id, None):
            raise _missing("entry")


def _demand(is_met: object, message: str) -> None:
    if not is_met:
        raise ApiError(400, "request_cannot_be_parsed", message)


def _missing(noun: str) -> ApiError:
    return ApiError(404, f"{noun}_not_found", f"there is no such {noun}")
