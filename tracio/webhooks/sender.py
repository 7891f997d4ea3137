"""Sends one webhook's deliveries. Each webhook has its own connections and its own limit on attempts."""

import asyncio
import logging

import aiohttp

from tracio.base.logs import ThrottledLog
from tracio.base.periodic import rest
from tracio.control.document import Webhook
from tracio.webhooks.erasures import Erasures
from tracio.webhooks.post import new_session, post
from tracio.webhooks.queue import Delivery, Queue

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 32
POLL_S = 0.5  # for retries that have come due
DEAD_AFTER_FAILURES = 100  # in a row
DEAD_REST_S = 1.0  # after each further one, or a large backlog would spin against a closed port


class Sender:
    def __init__(self, webhook: Webhook, queue: Queue, erasures: Erasures) -> None:
        self._webhook = webhook
        self._queue = queue
        self._erasures = erasures
        self._in_flight: set[int] = set()
        self._failures = 0
        self._throttled_log = ThrottledLog(log)
        self.wake = asyncio.Event()

    async def run(self) -> None:
        async with new_session() as session, asyncio.TaskGroup() as attempts:
            while True:
                for delivery in await self._queue.retrying(self._next):
                    self._in_flight.add(delivery.number)
                    attempts.create_task(self._attempt(session, delivery))
                await rest(POLL_S, self.wake)

    def _next(self) -> list[Delivery]:
        """Asks the journal at the last moment, so that nothing leaves after its erasure was answered."""
        if expired := self._queue.expire(self._webhook.id):
            self._warn("giving up on deliveries after a day", deliveries=expired)
        if self._erasures.sweep():
            self.wake.set()
            return []
        due = self._queue.due(self._webhook.id, self._in_flight, MAX_IN_FLIGHT - len(self._in_flight))
        return [each._replace(message=each.message._replace(body=self._erasures.body_of(each.message))) for each in due]

    async def _attempt(self, session: aiohttp.ClientSession, delivery: Delivery) -> None:
        error = await post(session, self._webhook, delivery.message.id, delivery.message.body)
        await self._queue.retrying(self._queue.settle, self._webhook.id, delivery, error)
        self._failures = self._failures + 1 if error else 0
        if error:
            self._warn("a webhook fails, and its deliveries will be tried again", reason=error)
        if self._failures > DEAD_AFTER_FAILURES:
            await asyncio.sleep(DEAD_REST_S)
        self._in_flight.remove(delivery.number)
        self.wake.set()

    def _warn(self, message: str, **facts: object) -> None:
        self._throttled_log.warning(message, extra={"webhook": self._webhook.id, **facts})
