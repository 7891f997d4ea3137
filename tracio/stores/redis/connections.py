"""Keeps Redis connections open, logged in and watched."""

import asyncio
import logging
import re
import ssl
import time
from typing import Any

from redis.connection import parse_url

from tracio._core.base.meters import Meters
from tracio._core.base.outbox import Outbox
from tracio._core.redis.commands import loaded_scripts
from tracio._core.redis.connection import RedisConnection
from tracio.base.fatal import start_critical
from tracio.base.periodic import rest
from tracio.control.nodes import is_nearly_full
from tracio.control.urls import redact
from tracio.stores.redis.conversion import READ_HEADER, READ_MARK, UNCONVERTED, is_converted

log = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 2.0
RECONNECT_S = 0.2
HEALTH_CHECK_S = 0.25
REPLICA_PATIENCE_S = 1.0
UNGUARDED = "hides its memory's use or limit, so new visitors are not refused before it is full"
UNGUARDED_REMEDY = "allow INFO and CONFIG GET, or set an alarm on its memory"


class RedisNode:
    """One Redis server and the connection to it. Reconnects until it is closed."""

    def __init__(self, url: str, outbox: Outbox, meters: Meters) -> None:
        self.connection = RedisConnection(outbox, meters)
        self.tried = asyncio.Event()  # set once the first attempt to connect has ended, either way
        self.run_id = ""  # of the Redis process that it last reached, if that tells
        self._name = redact(url)
        self._options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        self._tls = _tls_context(self._options) if url.startswith("rediss") else None
        self._check_soon = asyncio.Event()
        self._is_reported_down = False
        self._hides_memory = False
        self._refusal = ""  # the first word of the error with which it refuses writes
        self.connection.on_growth = self._check_soon.set
        self._task = start_critical(self._keep_connected())

    async def close(self) -> None:
        """Waits for the writes that nobody else waits for."""
        self._task.cancel()
        await self.connection.call("PING")
        self.connection.drop()

    async def _keep_connected(self) -> None:
        while True:
            try:
                await self._connect()
                await self._watch()
            except OSError as error:
                if not self._is_reported_down:
                    reason = str(error) or type(error).__name__
                    log.warning("a Redis node is unavailable", extra={"node": self._name, "reason": reason})
                self._is_reported_down = True
            if closed := self.connection.drop():
                await closed
            self.tried.set()
            await asyncio.sleep(RECONNECT_S)

    async def _connect(self) -> None:
        loop, options = asyncio.get_running_loop(), self._options
        async with asyncio.timeout(CONNECT_TIMEOUT_S):
            if "path" in options:
                await loop.create_unix_connection(lambda: self.connection, options["path"])
            else:
                await loop.create_connection(
                    lambda: self.connection, options["host"], options.get("port", 6379), ssl=self._tls
                )
        if "password" in options:
            await self._require("AUTH", *filter(None, [options.get("username")]), options["password"])
        if options.get("db"):
            await self._require("SELECT", options["db"])
        await self._require("PING")  # refused while the node loads its data
        if not is_converted(await self.connection.call(*READ_HEADER), await self.connection.call(*READ_MARK)):
            raise ConnectionError(UNCONVERTED)
        await asyncio.gather(*(self.connection.call("SCRIPT", "LOAD", script) for script in loaded_scripts()))
        server = await self.connection.call("INFO", "server")
        found = re.search(rb"^run_id:(\w+)", server, re.MULTILINE) if isinstance(server, bytes) else None
        self.run_id = found[1].decode() if found else ""
        await self._check_health()
        self.connection.open()
        self.tried.set()
        if self._is_reported_down:
            log.info("a Redis node is back", extra={"node": self._name})
        self._is_reported_down = False

    async def _require(self, *command: str | int) -> None:
        reply = await self.connection.call(*command)
        if isinstance(reply, Exception):
            raise ConnectionError(f"{command[0]} failed: {reply}")

    async def _watch(self) -> None:
        """Returns to have the name looked up again: after a failover it leads to the new primary."""
        connected = time.monotonic()
        while self.connection.is_up:
            if self._refusal in ("READONLY", "MASTERDOWN") and time.monotonic() > connected + REPLICA_PATIENCE_S:
                return
            await rest(HEALTH_CHECK_S, self._check_soon)
            await self._check_health()
        raise ConnectionError("the connection was lost, or a reply was overdue")

    async def _check_health(self) -> None:
        """PING succeeds on a node that is read-only or out of memory, so this writes."""
        written, memory = await asyncio.gather(
            self.connection.call("SET", "tracio:health", "", "EX", 60), self.connection.call("INFO", "memory")
        )
        is_writable = not isinstance(written, Exception) or str(written).startswith(("MOVED", "ASK"))
        self.connection.is_writable = is_writable
        if not isinstance(written, ConnectionError):
            self._report_writes("" if is_writable else str(written))
        if isinstance(memory, bytes) or _is_forbidden(memory):
            await self._check_memory(memory if isinstance(memory, bytes) else b"")

    async def _check_memory(self, info: bytes) -> None:
        """A managed Redis may leave either size out of INFO, and may refuse CONFIG."""
        sizes = dict(re.findall(rb"^(used_memory|maxmemory):(\d+)", info, re.MULTILINE))
        if b"maxmemory" not in sizes and not self._hides_memory:
            reply = await self.connection.call("CONFIG", "GET", "maxmemory")
            if not isinstance(reply, list) and not _is_forbidden(reply):
                return
            if isinstance(reply, list) and reply:
                sizes[b"maxmemory"] = reply[1]
        if len(sizes) < 2 and not self._hides_memory:
            log.warning(f"a Redis node {UNGUARDED}; {UNGUARDED_REMEDY}", extra={"node": self._name})
        self._hides_memory = len(sizes) < 2
        has_room = not is_nearly_full({name.decode(): int(size) for name, size in sizes.items()})
        if self.connection.has_room and not has_room:
            log.error("a Redis node is nearly full, so new visitors are refused", extra={"node": self._name})
        self.connection.has_room = has_room

    def _report_writes(self, error: str) -> None:
        refusal = error.partition(" ")[0]
        if refusal and refusal != self._refusal:
            log.error("a Redis node refuses writes", extra={"node": self._name, "reason": error})
        elif self._refusal and not refusal:
            log.info("a Redis node takes writes again", extra={"node": self._name})
        self._refusal = refusal


def _is_forbidden(reply: object) -> bool:
    """By an ACL, or by renaming the command. Other errors pass."""
    return isinstance(reply, Exception) and str(reply).startswith(("NOPERM", "ERR"))


def _tls_context(options: dict[str, Any]) -> ssl.SSLContext:
    """Honours the same query parameters as redis-py, which reads the same URL."""
    context = ssl.create_default_context(cafile=options.get("ssl_ca_certs"))
    is_verified = options.get("ssl_cert_reqs") != "none"
    context.check_hostname = is_verified and options.get("ssl_check_hostname", True)
    if not is_verified:
        context.verify_mode = ssl.CERT_NONE
    if "ssl_certfile" in options:
        context.load_cert_chain(options["ssl_certfile"], options.get("ssl_keyfile"))
    return context
