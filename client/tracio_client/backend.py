"""The calls of the admin port. Each is written once, as a coroutine, which `Backend` runs on blocking sockets."""

from __future__ import annotations

import functools
import json
import logging
import re
import secrets
import ssl
from collections.abc import Callable, Coroutine, Mapping
from decimal import Decimal
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar, get_args
from urllib.parse import quote, urlencode

from tracio_client.connections import HUNG_UP, Connections, Transport
from tracio_client.decision import Decision, Fact, Outcome, Reason, decision_of, record_of
from tracio_client.device import Device
from tracio_client.errors import ApiError
from tracio_client.graph import Graph, graph_of
from tracio_client.streams import AsyncioStream, BlockingStream, Stream, run_blocking

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

OTHER_CALLS_TIMEOUT_S = 30.0  # they wait for ClickHouse
# A larger request is refused here. The server or a proxy might hang up on it, and that would pass for an outage.
MAX_REQUEST_BYTES = 65_536

_EVENT_ID = re.compile(r"[1-9][0-9]{0,14}\.[A-Za-z0-9_-]{43}")
_IDEMPOTENCY_KEY = re.compile(r"[!-~]{1,255}")


class _Caller:
    _stream_type: type[Stream]

    def __init__(self, url: str, secret_key: str, *, on_outage: Outcome, timeout: float = 2.0) -> None:
        if on_outage not in get_args(Outcome):
            raise ValueError('on_outage must be "allow" (to fail open), "review" or "block" (to fail closed)')
        if not re.fullmatch(r"[!-~]+", secret_key.strip()):
            raise ValueError("secret_key must be the site's secret key")
        if not timeout > 0:
            raise ValueError("timeout must be over 0 seconds")
        self._on_outage, self._timeout = on_outage, timeout
        self._headers = {"Authorization": f"Bearer {secret_key.strip()}", "Content-Type": "application/json"}
        self._connections: Transport = Connections(url, self._stream_type)

    async def _call(self, method: str, path: str, body: object = None, idempotency_key: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        if data and len(data) > MAX_REQUEST_BYTES:
            raise ApiError(413, "payload_too_large", f"the body is over the limit of {MAX_REQUEST_BYTES} bytes")
        headers = self._headers | ({"Idempotency-Key": idempotency_key} if idempotency_key else {})
        timeout_s = self._timeout if idempotency_key else OTHER_CALLS_TIMEOUT_S
        return await self._connections.request(method, path, data, headers, timeout_s)


class AsyncBackend(_Caller):
    """`Backend` for asyncio. Tasks and event loops may share it."""

    _stream_type = AsyncioStream

    async def decide(
        self,
        event_id: object = None,
        *,
        linked_id: str | None = None,
        action: str | None = None,
        email: str | None = None,
        facts: Mapping[str, Fact | Decimal] | None = None,
        ip_address: str | None = None,
        confirm: bool = True,
        expect_event: bool = True,
        idempotency_key: str | None = None,
    ) -> Decision:
        """Pass `event_id` just as the browser sent it, even if it is None or empty.

        A malformed one is blocked, in an outage too. `expect_event=False` is for a call that has no browser.
        """
        if event_id in (None, ""):
            path = "/v4/decisions"
        elif isinstance(event_id, str) and _EVENT_ID.fullmatch(event_id):
            path = f"/v4/events/{event_id}/decision"
        else:
            return Decision("block", [Reason("unknown_event", "The event ID is malformed.")])
        # Always a key, so that sending it again on a new connection does not count as a second use.
        key = secrets.token_hex(16) if idempotency_key is None else idempotency_key
        if not _IDEMPOTENCY_KEY.fullmatch(key):
            raise ValueError("idempotency_key must be 1 to 255 ASCII characters, with no space")
        if facts is not None:
            facts = {name: float(value) if isinstance(value, Decimal) else value for name, value in facts.items()}
        question = _given(linked_id=linked_id, action=action, email=email, facts=facts, ip_address=ip_address)
        question |= _given(confirm=confirm, expect_event=expect_event)
        try:
            answer = await self._call("POST", path, question, key)
        except (ApiError, OSError) as error:
            if not _is_outage(error):
                raise
            log.warning("tracio gave no decision, so on_outage=%r decides: %s", self._on_outage, error)
            return Decision(self._on_outage, [Reason("outage", "The device could not be checked.")], outage=True)
        return decision_of(answer)

    async def event(self, event_id: str) -> dict[str, Any]:
        event: dict[str, Any] = await self._call("GET", f"/v4/events/{_segment(event_id)}")
        return event

    async def update_event(
        self,
        event_id: str,
        *,
        linked_id: str | None = None,
        tags: Mapping[str, Any] | None = None,
        suspect: bool | None = None,
    ) -> None:
        """Setting `linked_id` confirms the pair and trusts the browser, as after a review that went well.

        A `decision_id` in place of the event's takes only `linked_id`, and makes that account known.
        """
        changes = _given(linked_id=linked_id, tags=None if tags is None else dict(tags), suspect=suspect)
        await self._call("PATCH", f"/v4/events/{_segment(event_id)}", changes)

    async def remove_pair(self, visitor_id: str, linked_id: str) -> None:
        """For a sign-up that was allowed and then failed."""
        await self._call("DELETE", f"/v4/pairs?{urlencode({'visitor_id': visitor_id, 'linked_id': linked_id})}")

    async def devices(self, linked_id: str) -> list[Device]:
        """The account's latest 1,000, the latest first."""
        answer = await self._call("GET", f"/v4/devices?{urlencode({'linked_id': linked_id})}")
        return [record_of(Device, each) for each in answer["devices"]]

    async def revoke_device(self, id: str, linked_id: str) -> None:
        """That browser storage, and every copy of it, is never trusted again."""
        await self._call("DELETE", f"/v4/devices/{_segment(id)}?{urlencode({'linked_id': linked_id})}")

    async def label(
        self,
        label: Literal["fraud", "legitimate"],
        *,
        linked_id: str | None = None,
        event_id: str | None = None,
        note: str | None = None,
    ) -> None:
        """Records what an account or an event turned out to be. Name one of the two."""
        await self._call("POST", "/v4/labels", _given(label=label, linked_id=linked_id, event_id=event_id, note=note))

    async def connections(
        self,
        *,
        linked_id: str | None = None,
        visitor_id: str | None = None,
        depth: int | None = None,
        claimed: bool = False,
        attempted: bool = False,
    ) -> Graph:
        """The visitors and accounts around an account or a visitor. Name one of the two."""
        query = _given(linked_id=linked_id, visitor_id=visitor_id, depth=depth)
        query |= _given(claimed="true" if claimed else None, attempted="true" if attempted else None)
        return graph_of(await self._call("GET", f"/v4/connections?{urlencode(query)}"))

    async def split(self, event_id: str) -> str:
        """Gives that event's browser storage a visitor ID of its own, and returns it."""
        return str((await self._call("POST", f"/v4/events/{_segment(event_id)}/split"))["visitor_id"])

    async def add_to_list(
        self,
        name: Literal["block", "trust"],
        kind: Literal["visitor", "account", "address", "asn", "country", "email", "domain", "fact"],
        value: str,
        *,
        note: str | None = None,
        expires_at: int | None = None,
    ) -> str:
        """Returns the entry's ID. `expires_at` is in Unix milliseconds."""
        entry = _given(list=name, kind=kind, value=value, note=note, expires_at=expires_at)
        return str((await self._call("POST", "/v4/lists", entry))["id"])

    async def remove_from_list(self, entry_id: str) -> None:
        await self._call("DELETE", f"/v4/lists/{_segment(entry_id)}")

    async def erase_visitor(self, visitor_id: str) -> None:
        await self._call("DELETE", f"/v4/visitors/{_segment(visitor_id)}")

    async def close(self) -> None:
        """Closes the idle connections. A later call opens a new one."""
        self._connections.close()

    aclose = close  # for contextlib.aclosing

    async def __aenter__(self) -> AsyncBackend:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def call(self: Backend, /, *arguments: P.args, **named: P.kwargs) -> T:
        return run_blocking(method(self, *arguments, **named))

    return call


class Backend(_Caller):
    """Calls the admin port with a site's secret key. Threads and forks may share it, and never wait for each other.

    `on_outage` is what `decide` returns on a 5xx, a timeout or no connection: "allow" fails open, and "block" closed.
    Any other refusal, such as of a wrong key, raises ApiError. The other calls raise ApiError or OSError.
    """

    _stream_type = BlockingStream

    decide = _blocking(AsyncBackend.decide)
    event = _blocking(AsyncBackend.event)
    update_event = _blocking(AsyncBackend.update_event)
    remove_pair = _blocking(AsyncBackend.remove_pair)
    devices = _blocking(AsyncBackend.devices)
    revoke_device = _blocking(AsyncBackend.revoke_device)
    label = _blocking(AsyncBackend.label)
    connections = _blocking(AsyncBackend.connections)
    split = _blocking(AsyncBackend.split)
    add_to_list = _blocking(AsyncBackend.add_to_list)
    remove_from_list = _blocking(AsyncBackend.remove_from_list)
    erase_visitor = _blocking(AsyncBackend.erase_visitor)
    close = _blocking(AsyncBackend.close)

    def __enter__(self) -> Backend:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _is_outage(error: ApiError | OSError) -> bool:
    """A wrong certificate or scheme is none: it would stay, and leave the door open for good."""
    if isinstance(error, ApiError):
        return error.status >= 500
    return isinstance(error, HUNG_UP) or not isinstance(error, ssl.SSLError)


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _segment(text: str) -> str:
    if text in ("", ".", ".."):  # which would name another route
        raise ValueError(f"{text!r} is not an ID")
    return quote(text, safe="", errors="replace")
