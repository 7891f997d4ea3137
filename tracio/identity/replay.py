"""Recorded visits through the production normalizer, resolver and Redis link, on a scratch store."""

import asyncio
import subprocess
import tempfile
import time
from array import array
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

import uvloop

from tracio._core.errors import Refusal
from tracio._core.guards import ErasedVisitors
from tracio._core.histogram import CELLS, Meters
from tracio._core.outbox import Outbox
from tracio._core.recorded import RecordedVisit
from tracio._core.redis_link import RedisLink
from tracio._core.router import RingStore
from tracio._core.score import Model
from tracio._core.site import Site
from tracio.config import control
from tracio.config.nodes import private_socket
from tracio.errors import OperatorError
from tracio.identity.visits import Visit
from tracio.identity.weights import Weights
from tracio.redis_server import die_with_parent, redis_command

START_TIMEOUT_S = 10.0

# Called for each visit in order, with the answer's JSON and the resolution that gave it.
OnAnswer = Callable[[Visit, bytes, RecordedVisit], object]


def replay(visits: Iterable[Visit], on_answer: OnAnswer, weights: Weights, idle_days: int = 90) -> None:
    uvloop.run(_replay(visits, on_answer, weights, idle_days))


async def _replay(visits: Iterable[Visit], on_answer: OnAnswer, weights: Weights, idle_days: int) -> None:
    loop = asyncio.get_running_loop()
    async with _scratch_redis() as link:
        store = RingStore()
        store.route({"scratch": link})
        site = Site(control.Site(1, "replay", "", bytes(32)), store, Model(weights), ErasedVisitors(), idle_days)
        for number, visit in enumerate(visits, start=1):
            # The browsers' tokens live in the scratch store too, so that this process's memory stays flat.
            storage = visit.storage and f"storage:{visit.storage}"
            token = await link.call("GET", storage) if storage else None
            if isinstance(token, Exception):
                raise OperatorError(f"line {visit.line}: the scratch Redis failed: {token}")
            answered = loop.create_future()
            try:
                recorded = RecordedVisit(site, number, visit.signals, visit.ip.encode(), visit.time_ms)
                recorded.resolve(token, answered)
                answer, token = await answered
            except Refusal as refusal:
                raise OperatorError(f"line {visit.line}: {refusal.message}") from None
            if storage and token:
                link.call("SET", storage, token)
            on_answer(visit, answer, recorded)


@asynccontextmanager
async def _scratch_redis() -> AsyncIterator[RedisLink]:
    loop = asyncio.get_running_loop()
    link = RedisLink(Outbox(loop), Meters(memoryview(array("q", [0] * CELLS))))
    with tempfile.TemporaryDirectory(prefix="tracio-") as directory:
        path = private_socket(Path(directory))
        command = redis_command(Path(directory), path, persistent=False)
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=die_with_parent
        ) as server:
            try:
                deadline = time.monotonic() + START_TIMEOUT_S
                while not link.is_up:
                    try:
                        await loop.create_unix_connection(lambda: link, str(path))
                        link.open()
                    except OSError:
                        if server.poll() is not None or time.monotonic() > deadline:
                            raise OperatorError("the scratch redis-server did not start") from None
                        await asyncio.sleep(0.005)
                link.is_writable = True
                yield link
            finally:
                if closed := link.drop():
                    await closed
                server.kill()
