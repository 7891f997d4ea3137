"""A worker's compiled parts with no sockets, so that a fuzzer can play both the client and Redis."""

from array import array
from collections.abc import Callable
from hashlib import sha1
from importlib.resources import files
from typing import Any

import hiredis

from tests.harness import devices
from tracio import envelope
from tracio._core.base.errors import Refusal
from tracio._core.base.meters import CELLS, Meters
from tracio._core.base.outbox import Outbox
from tracio._core.crypto.token import Keyring
from tracio._core.events.batcher import Batcher
from tracio._core.identity.erased import ErasedVisitors
from tracio._core.identity.score import Model
from tracio._core.identity.site import Site
from tracio._core.redis.commands import load_script
from tracio._core.redis.connection import RedisConnection
from tracio._core.redis.stores import RingStore
from tracio._core.risk.bots import Crawler, KnownBots
from tracio._core.risk.ranges import Ranges, compile_ranges
from tracio._core.server.dispatch import Dispatcher
from tracio._core.server.guards import RateLimiter, RecentRequests
from tracio._core.server.http import Listener
from tracio._core.server.pipeline import Pipeline
from tracio._core.server.proxies import TrustedProxies
from tracio.control import document as control
from tracio.identity.weights import load_weights

SITE = control.Site(1, "fuzz", "pk", bytes(32), origins=["https://*.example.com"], cookie_domain="example.com")
KEY = control.ServerKey(1, bytes(31) + b"\x07", bytes(32), 0)
FIRST = envelope.agree("pk", KEY.id, KEY.public_point())
RECORDS = envelope.to_records({**devices.laptop(), "webdriver": True}, linked_id="a", tags={"b": [1.5, None]})
SCRIPTS = {
    sha1(load_script("tracio._core.identity", path.name)).hexdigest().encode(): path.name.encode()
    for path in files("tracio._core.identity").iterdir()
    if path.name.endswith(".lua")
}
NIL = b"$-1\r\n"


def empty_redis(command: bytes, arguments: int) -> bytes:
    return {
        b"arrive.lua": b"$0\r\n\r\n",
        b"reserve.lua": NIL,
        b"record_listing.lua": NIL,
        b"MGET": b"*%d\r\n%s" % (arguments, NIL * arguments),
        b"HGETALL": b"*0\r\n",
        b"SET": b"+OK\r\n",
    }.get(command, b":1\r\n")


def post(credential: envelope.Credential, headers: bytes = b"") -> bytes:
    body = b"".join(envelope.seal("pk", credential, 1, RECORDS))
    return b"POST /v1/identify?key=pk HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s" % (headers, len(body), body)


class Sink:
    """A transport that keeps what is written, and an event loop that leaves flushing to its caller."""

    def __init__(self) -> None:
        self.written = b""

    def write(self, data: bytes) -> None:
        self.written += data

    def get_extra_info(self, _: str) -> tuple[str, int]:
        return "127.0.0.1", 1

    def create_future(self) -> "Sink":
        return self

    def __getattr__(self, _: str) -> Callable[..., None]:
        return lambda *_: None


def _no_page(*_: object) -> bytes:
    raise Refusal(404, "not_found", "there is no such route")


def _cells(code: str, count: int) -> memoryview:
    return memoryview(array(code, [0] * count))


class Bench:
    def __init__(self, forwarded_header: str = "X-Forwarded-For") -> None:
        self._outbox, self.batcher = Outbox(Sink()), Batcher(lambda: None)
        meters, store = Meters(_cells("q", CELLS)), RingStore()
        self._to_redis = RedisConnection(self._outbox, meters)
        store.assign({"a": self._to_redis})
        guards = RateLimiter(_cells("q", 8), 0, 1), RecentRequests(_cells("Q", 8))
        pipeline = Pipeline(self._outbox, meters, self.batcher, *guards)
        pipeline.keyring, pipeline.lease_until_ns = Keyring([KEY]), 2**62
        pipeline.sites = {b"pk": Site(SITE, store, Model(load_weights()), ErasedVisitors(), 90)}
        pipeline.bots = KnownBots([Crawler("Googlebot", "Google", Ranges(compile_ranges([], [], [])))], lambda *_: None)
        proxies = TrustedProxies(["127.0.0.0/8"], forwarded_header, tls_header="X-TLS")
        self._listener = Listener(Dispatcher(pipeline, proxies, _no_page, lambda: None, lambda: None), 60)

    def serve(self, packets: list[bytes], answer: Callable[[bytes, int], bytes]) -> bytes:
        """What the client gets back. `answer` plays Redis, given each command's or script's name and its size."""
        client, redis = Sink(), Sink()
        self._to_redis.connection_made(redis)
        self._to_redis.open()
        connection: Any = self._listener()
        connection.connection_made(client)
        try:
            for packet in packets:
                connection.data_received(packet)
                self._outbox.flush()
                while redis.written:
                    commands, redis.written = redis.written, b""
                    self._to_redis.data_received(b"".join(answer(*each) for each in _names(commands)))
                    self._outbox.flush()
            connection.eof_received()
            self._outbox.flush()
        finally:
            connection.connection_lost(None)
            self._to_redis.connection_lost(None)
        return client.written


def _names(commands: bytes) -> list[tuple[bytes, int]]:
    reader = hiredis.Reader()
    reader.feed(commands)
    return [(SCRIPTS.get(command[1], command[0]), len(command) - 1) for command in iter(reader.gets, False)]
