"""The same job written the usual way: Starlette on uvicorn, redis-py's asyncio client, `json`, batched events.

It opens the same envelopes and tokens, and does less than tracio: no fuzzy matching, no replay detection, no spool.
It runs a process per core. uvicorn gets uvloop and httptools, redis-py gets hiredis, and the access log is off.
"""

import asyncio
import base64
import hashlib
import json
import os
import re
import secrets
import socket
import struct
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import clickhouse_driver
import redis.asyncio
import uvicorn
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from tracio.control.document import ServerKey
from tracio.signals import SIGNALS, Type
from tracio.stores.redis.server import die_with_parent

TYPES: dict[Type, Any] = {Type.STRING: str, Type.NUMBER: (int, float), Type.BOOLEAN: bool}
SERVER_KEY = ServerKey.generate()
PRIVATE_KEY, POINT, TOKENS = SERVER_KEY.private_key(), SERVER_KEY.public_point(), AESGCM(SERVER_KEY.token_key)
events: list[tuple[Any, ...]] = []


def decrypt(body: bytes, site: bytes) -> tuple[dict[str, Any], bytes, str | None]:
    """The signals, the key, and the visitor that the token names."""
    at = 32 + struct.unpack_from("<H", body, 30)[0]
    header, credential, visitor_id = body[:at], body[32:at], None
    if body[1] == 1:
        shared = PRIVATE_KEY.exchange(
            ec.ECDH(), ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), credential)
        )
        key = HKDF(SHA256(), 32, None, b"tracio/1" + site + POINT + credential).derive(shared)
    else:
        token = TOKENS.decrypt(credential[:12], credential[12:], site)
        key, visitor_id = token[:32], token[32:].decode()
    cipher, signals, index = AESGCM(key), {}, 0
    while at < len(body):
        last, size, nonce = struct.unpack_from("<BI12s", body, at)
        at += 17 + size
        signals.update(json.loads(cipher.decrypt(nonce, body[at - size : at], header + site + bytes([index, last]))))
        index += 1
    return signals, key, visitor_id


def fingerprint(signals: dict[str, Any]) -> str:
    values = []
    for signal in SIGNALS:
        value = signals.get(signal.name)
        if value is not None and not isinstance(value, TYPES.get(signal.type, list)):
            raise ValueError(signal.name)
        values.append(sorted(value) if value and signal.type is Type.SET else value)
    values[0] = re.sub(r"[\d._]+", "", signals.get("user_agent", ""))
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:20]


async def identify(request: Request) -> JSONResponse:
    store, site = request.app.state.redis, request.query_params["key"].encode()
    signals, key, token_visitor = decrypt(await request.body(), site)
    digest, now = fingerprint(signals), time.time_ns() // 1_000_000
    visitor_id = token_visitor or digest
    profile = await store.hgetall(f"profile:{visitor_id}")
    first_seen = int(profile.get(b"first_seen", now))
    await store.hset(f"profile:{visitor_id}", mapping={"digest": digest, "first_seen": first_seen, "last_seen": now})
    result = {
        "event_id": f"{now}.{secrets.token_hex(8)}",
        "visitor_id": visitor_id,
        "visitor_found": bool(profile),
        "first_seen_at": first_seen,
        "last_seen_at": int(profile[b"last_seen"]) if profile else None,
    }
    if token_visitor is None:
        nonce = os.urandom(12)
        token = nonce + TOKENS.encrypt(nonce, key + visitor_id.encode(), site)
        result["token"] = base64.urlsafe_b64encode(token).rstrip(b"=").decode()
    address = request.headers["x-forwarded-for"]
    events.append((result["event_id"], visitor_id, now, address, signals.get("user_agent", ""), signals.get("url", "")))
    return JSONResponse(result)


async def keys(_: Request) -> JSONResponse:
    return JSONResponse({"key_id": SERVER_KEY.id, "public_key": base64.urlsafe_b64encode(POINT).decode()})


async def write_events(client: clickhouse_driver.Client) -> None:
    while True:
        await asyncio.sleep(0.5)
        batch, events[:] = events[:], []
        if batch:
            await asyncio.to_thread(client.execute, "INSERT INTO usual_events VALUES", batch)


def main(port: str, redis_url: str, clickhouse_url: str) -> None:
    client = clickhouse_driver.Client.from_url(clickhouse_url)
    client.execute(
        "CREATE TABLE usual_events (event_id String, visitor_id String, timestamp UInt64, ip String, "
        "user_agent String, url String) ENGINE = MergeTree ORDER BY (visitor_id, timestamp)"
    )
    client.disconnect()
    for _ in range(len(os.sched_getaffinity(0)) - 1):
        if not os.fork():
            die_with_parent()
            break

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        app.state.redis = redis.asyncio.from_url(redis_url, max_connections=1024)
        writer = asyncio.create_task(write_events(client))
        yield
        writer.cancel()

    routes = [Route("/v1/identify", identify, methods=["POST"]), Route("/v1/keys", keys)]
    config = uvicorn.Config(Starlette(routes=routes, lifespan=lifespan), log_level="warning", proxy_headers=False)
    uvicorn.Server(config).run([socket.create_server(("127.0.0.1", int(port)), reuse_port=True)])


if __name__ == "__main__":
    main(*sys.argv[1:])
