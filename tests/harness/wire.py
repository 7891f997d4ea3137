"""HTTP by hand, for requests that a real client would not send, and envelopes taken apart."""

import base64
import http.client
import json
import socket
import ssl
import time
import urllib.request
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from tests.harness.server import Site, Tracio
from tracio import envelope


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def refusal(self) -> tuple[int, str]:
        """The status and the code of an error in the contract's shape."""
        error = self.json["error"]
        assert error["message"]
        return self.status, error["code"]


class Wire:
    def __init__(self, port: int, source: str = "", tls: ssl.SSLContext | None = None) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), 20, (source, 0) if source else None)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self._file = self.socket.makefile("rb")

    def send(self, data: bytes) -> Self:
        self.socket.sendall(data)
        return self

    def read(self, *, has_body: bool = True) -> Answer:
        status = int(self._file.readline().split()[1])
        headers = http.client.parse_headers(self._file)
        return Answer(status, headers, self._file.read(int(headers.get("Content-Length", 0)) if has_body else 0))

    def is_closed(self) -> bool:
        try:
            return self._file.read(1) == b""
        except ConnectionResetError:
            return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        self.socket.close()


def head(site: Site, headers: Mapping[str, object]) -> bytes:
    lines = [f"POST /v1/identify?key={site.public_key} HTTP/1.1", "Host: localhost"]
    return "\r\n".join([*lines, *(f"{name}: {value}" for name, value in headers.items()), "\r\n"]).encode()


def request(site: Site, body: bytes, headers: Mapping[str, object] | None = None) -> bytes:
    return head(site, {"Content-Length": len(body), **(headers or {})}) + body


def exchange(port: int, data: bytes) -> Answer:
    with Wire(port) as wire:
        return wire.send(data).read()


def post(server: Tracio, site: Site, body: bytes, headers: Mapping[str, object] | None = None) -> Answer:
    return exchange(server.port, request(site, body, headers))


def first_contact(server: Tracio, site: Site, records: Sequence[bytes]) -> list[bytes]:
    """The parts of an envelope with exactly these records."""
    with urllib.request.urlopen(f"{server.url}/v1/keys") as response:
        key = json.load(response)
    credential = envelope.agree(site.public_key, key["key_id"], base64.urlsafe_b64decode(key["public_key"] + "=="))
    return envelope.seal(site.public_key, credential, time.time_ns() // 1_000_000, records)


def first_record_end(body: bytes) -> int:
    header_end = 32 + int.from_bytes(body[30:32], "little")
    return header_end + 17 + int.from_bytes(body[header_end + 1 : header_end + 5], "little")
