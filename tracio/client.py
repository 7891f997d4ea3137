"""One browser, played from Python. Imports no server code."""

import base64
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self
from urllib.parse import quote

from tracio import envelope
from tracio_client import ApiError
from tracio_client.connections import Connections
from tracio_client.streams import BlockingStream, run_blocking


@dataclass(frozen=True, kw_only=True)
class Result:
    """The server's answer. A site that hides results from browsers fills in only `event_id` and `token`."""

    event_id: str
    visitor_id: str | None = None
    visitor_found: bool | None = None
    confidence: float | None = None
    match: str | None = None
    split: bool = False
    first_seen_at: int | None = None
    last_seen_at: int | None = None
    degraded: bool = False
    suspect_score: int | None = None  # this and `risk` only if the site shows them to browsers
    risk: list[dict[str, Any]] | None = field(default=None, hash=False)
    sealed_result: str | None = field(default=None, repr=False)  # in base64, if the site has a seal key
    token: str | None = field(default=None, repr=False)


class Client:
    """Keeps its token, as a browser's storage does, and one connection. Threads may share it and take turns.

    A server that cannot be reached within `timeout` seconds raises OSError. `local_address` is the one to connect from.
    """

    def __init__(
        self, endpoint: str, public_key: str, *, timeout: float = 10.0, local_address: str | None = None
    ) -> None:
        self._connections = Connections(endpoint, BlockingStream, local_address)
        self._timeout = timeout
        self._public_key = public_key.strip()
        self._server_key: tuple[int, bytes] | None = None
        self._token: envelope.Credential | None = None
        self._time_ms = 0
        self._lock = threading.RLock()

    def identify(
        self,
        signals: Mapping[str, Any],
        linked_id: str | None = None,
        tags: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        url: str | None = None,
    ) -> Result:
        records = envelope.to_records(signals, linked_id=linked_id, tags=tags, url=url)
        with self._lock:
            try:
                return self._identify(records, headers or {})
            except ApiError as error:
                if error.code not in ("token_invalid", "key_unknown"):
                    raise
            self._token = self._server_key = None
            return self._identify(records, headers or {})

    def seal(
        self,
        signals: Mapping[str, Any],
        linked_id: str | None = None,
        tags: Mapping[str, Any] | None = None,
        *,
        url: str | None = None,
    ) -> bytes:
        """The body of a new request, as `identify` would send it."""
        with self._lock:
            return self._seal(self._credential(), envelope.to_records(signals, linked_id=linked_id, tags=tags, url=url))

    def forget(self) -> None:
        """Drops the token, like a browser whose storage is cleared."""
        self._token = None

    def close(self) -> None:
        self._connections.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, method: str, path: str, body: bytes | None, headers: Mapping[str, str]) -> Any:
        return run_blocking(self._connections.request(method, path, body, headers, self._timeout))

    def _credential(self) -> envelope.Credential:
        if self._token is not None:
            return self._token
        if self._server_key is None:
            answer = self._request("GET", "/v1/keys", None, {})
            self._server_key = answer["key_id"], _from_base64(answer["public_key"])
        return envelope.agree(self._public_key, *self._server_key)

    def _seal(self, credential: envelope.Credential, records: list[bytes]) -> bytes:
        self._time_ms = max(self._time_ms + 1, time.time_ns() // 1_000_000)
        return b"".join(envelope.seal(self._public_key, credential, self._time_ms, records))

    def _identify(self, records: list[bytes], headers: Mapping[str, str]) -> Result:
        credential = self._credential()
        path = f"/v1/identify?key={quote(self._public_key, safe='')}"
        if not any(name.lower() == "content-type" for name in headers):
            headers = {**headers, "Content-Type": "text/plain"}  # firewalls refuse a POST without a known type
        answer = self._request("POST", path, self._seal(credential, records), headers)
        if "token" in answer:
            self._token = envelope.Credential(envelope.WITH_TOKEN, 0, _from_base64(answer["token"]), credential.key)
        return Result(**{each.name: answer[each.name] for each in fields(Result) if each.name in answer})


def _from_base64(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
