"""A site's backend: the decision, and the few other calls that it needs. Imports no server code."""

import contextlib
import http.client
import json
import logging
import re
import secrets
import ssl
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias, get_args
from urllib.parse import quote, urlencode

from tracio.client import ApiError, Connection

log = logging.getLogger(__name__)

Outcome: TypeAlias = Literal["allow", "review", "block"]

MAX_IDLE_CONNECTIONS = 16
OTHER_CALLS_TIMEOUT_S = 30.0  # they wait for ClickHouse
# A larger request is refused here. The server or a proxy might hang up on it, and that would pass for an outage.
MAX_REQUEST_BYTES = 65_536

_EVENT_ID = re.compile(r"[1-9][0-9]{0,14}\.[A-Za-z0-9_-]{43}")
_IDEMPOTENCY_KEY = re.compile(r"[!-~]{1,255}")


@dataclass(frozen=True)
class Reason:
    code: str
    message: str


@dataclass(frozen=True)
class Visitor:
    id: str
    accounts: int
    related_accounts: int


@dataclass(frozen=True)
class Account:
    new_device: bool
    devices: int


@dataclass(frozen=True)
class Decision:
    decision: Outcome
    reasons: list[Reason]
    shadow: list[Reason] = field(default_factory=list)
    first_use: bool = False
    visitor: Visitor | None = None
    account: Account | None = None
    event: dict[str, Any] | None = None
    retry: bool = False  # a fresh event may pass
    degraded: bool = False
    outage: bool = False  # tracio gave no answer, and this is the caller's own `on_outage`

    def __bool__(self) -> bool:
        raise TypeError('a Decision is neither true nor false; test `.decision == "allow"`')


class Backend:
    """Calls the admin port with a site's secret key. Threads may share it, and do not wait for each other.

    `on_outage` is what `decide` returns on a 5xx, a timeout or no connection: "allow" fails open, and "block" closed.
    Any other refusal, such as of a wrong key, raises ApiError. The other calls raise ApiError or OSError.
    """

    def __init__(self, url: str, secret_key: str, *, on_outage: Outcome, timeout: float = 2.0) -> None:
        if on_outage not in get_args(Outcome):
            raise ValueError('on_outage must be "allow" (to fail open), "review" or "block" (to fail closed)')
        if not re.fullmatch(r"[!-~]+", secret_key.strip()):
            raise ValueError("secret_key must be the site's secret key")
        if not timeout > 0:
            raise ValueError("timeout must be over 0 seconds")
        self._url, self._on_outage, self._timeout = url, on_outage, timeout
        self._headers = {"Authorization": f"Bearer {secret_key.strip()}", "Content-Type": "application/json"}
        self._idle = deque([Connection(url)])

    def decide(
        self,
        event_id: object,
        *,
        linked_id: str | None = None,
        action: str | None = None,
        confirm: bool = True,
        idempotency_key: str | None = None,
    ) -> Decision:
        """Pass `event_id` just as the browser sent it. A missing or malformed one is blocked, in an outage too."""
        if not isinstance(event_id, str) or not _EVENT_ID.fullmatch(event_id):
            return Decision("block", [Reason("unknown_event", "The event ID is missing or malformed.")])
        # Always a key, so that sending it again on a new connection does not count as a second use.
        key = secrets.token_hex(16) if idempotency_key is None else idempotency_key
        if not _IDEMPOTENCY_KEY.fullmatch(key):
            raise ValueError("idempotency_key must be 1 to 255 ASCII characters, with no space")
        question = _given(linked_id=linked_id, action=action, confirm=confirm)
        try:
            answer = self._call("POST", f"/v4/events/{event_id}/decision", question, key)
        except (ApiError, OSError) as error:
            if not _is_outage(error):
                raise
            log.warning("tracio gave no decision, so on_outage=%r decides: %s", self._on_outage, error)
            return Decision(self._on_outage, [Reason("outage", "The device could not be checked.")], outage=True)
        return _decision_of(answer)

    def event(self, event_id: str) -> dict[str, Any]:
        event: dict[str, Any] = self._call("GET", f"/v4/events/{_segment(event_id)}")
        return event

    def update_event(
        self,
        event_id: str,
        *,
        linked_id: str | None = None,
        tags: Mapping[str, Any] | None = None,
        suspect: bool | None = None,
    ) -> None:
        """Setting `linked_id` confirms the pair, as after a review that went well."""
        changes = _given(linked_id=linked_id, tags=None if tags is None else dict(tags), suspect=suspect)
        self._call("PATCH", f"/v4/events/{_segment(event_id)}", changes)

    def remove_pair(self, visitor_id: str, linked_id: str) -> None:
        """For a sign-up that was allowed and then failed."""
        self._call("DELETE", f"/v4/pairs?{urlencode({'visitor_id': visitor_id, 'linked_id': linked_id})}")

    def split(self, event_id: str) -> str:
        """Gives that event's browser storage a visitor ID of its own, and returns it."""
        return str(self._call("POST", f"/v4/events/{_segment(event_id)}/split")["visitor_id"])

    def add_to_list(
        self,
        name: Literal["block", "trust"],
        kind: Literal["visitor", "account", "address", "asn", "country"],
        value: str,
        *,
        note: str | None = None,
        expires_at: int | None = None,
    ) -> str:
        """Returns the entry's ID. `expires_at` is in Unix milliseconds."""
        entry = _given(list=name, kind=kind, value=value, note=note, expires_at=expires_at)
        return str(self._call("POST", "/v4/lists", entry)["id"])

    def remove_from_list(self, entry_id: str) -> None:
        self._call("DELETE", f"/v4/lists/{_segment(entry_id)}")

    def erase_visitor(self, visitor_id: str) -> None:
        self._call("DELETE", f"/v4/visitors/{_segment(visitor_id)}")

    def close(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, method: str, path: str, body: object = None, idempotency_key: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        if data and len(data) > MAX_REQUEST_BYTES:
            raise ApiError(413, "payload_too_large", f"the body is over the limit of {MAX_REQUEST_BYTES} bytes")
        headers = self._headers | ({"Idempotency-Key": idempotency_key} if idempotency_key else {})
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = Connection(self._url)
        try:
            return connection.request(
                method, path, data, headers, self._timeout if idempotency_key else OTHER_CALLS_TIMEOUT_S
            )
        except http.client.HTTPException as error:
            if isinstance(error, OSError):
                raise
            raise ApiError(0, "unexpected_response", "the answer was not HTTP") from None
        finally:
            if len(self._idle) < MAX_IDLE_CONNECTIONS:
                self._idle.append(connection)
            else:
                connection.close()


def _is_outage(error: ApiError | OSError) -> bool:
    """A wrong certificate or scheme is none: it would stay, and leave the door open for good."""
    if isinstance(error, ApiError):
        return error.status >= 500
    return isinstance(error, ssl.SSLEOFError) or not isinstance(error, ssl.SSLError)


def _decision_of(answer: Any) -> Decision:
    try:
        visitor, account = answer.get("visitor"), answer.get("account")
        return Decision(
            answer["decision"],
            [Reason(each["code"], each["message"]) for each in answer["reasons"]],
            [Reason(each["code"], each["message"]) for each in answer["shadow"]],
            first_use=answer["first_use"],
            visitor=visitor and Visitor(visitor["id"], visitor["accounts"], visitor["related_accounts"]),
            account=account and Account(account["new_device"], account["devices"]),
            event=answer.get("event"),
            retry=answer.get("retry", False),
            degraded=answer.get("degraded", False),
        )
    except (AttributeError, LookupError, TypeError):
        raise ApiError(200, "unexpected_response", "the answer was no decision") from None


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _segment(text: str) -> str:
    if text in ("", ".", ".."):  # which would name another route
        raise ValueError(f"{text!r} is not an ID")
    return quote(text, safe="", errors="replace")
