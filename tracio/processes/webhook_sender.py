"""The webhook sender: it turns the inbox's rows into deliveries, and runs a sender for each webhook."""

import asyncio
import logging
import os
import signal
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from hashlib import blake2b
from typing import Any

import msgspec
import uvloop

from tracio._core.events.event_id import EventIds
from tracio._core.events.rows import RowFormat
from tracio.base.disk import Disk
from tracio.base.errors import OperatorError
from tracio.base.fatal import start_critical
from tracio.base.logs import ThrottledLog
from tracio.control.document import Control, Site, Webhook
from tracio.control.vault import Vault
from tracio.control.webhooks import MAX_WEBHOOKS
from tracio.decisions.rules import ConditionFailed
from tracio.events.ingest.batch import Batch, DamagedBatch
from tracio.events.present.event import event_of
from tracio.events.query.stored import Stored
from tracio.processes.launch import Launch
from tracio.webhooks import filters, inbox
from tracio.webhooks.erasures import Erasures
from tracio.webhooks.queue import Message, Queue
from tracio.webhooks.sender import Sender

log = logging.getLogger(__name__)

NICENESS = 10  # nobody waits for a webhook as they do for an identification or a decision
POLL_S = 0.05
SWEEP_S = 0.2
MAX_ERROR_LENGTH = 300


class Subscriber:
    """A webhook, with its compiled filter and its running sender."""

    def __init__(self, site: Site, webhook: Webhook, queue: Queue, erasures: Erasures) -> None:
        self.site = site
        self.webhook = webhook
        self.ids = EventIds(site.hash_key)
        self.condition = filters.condition_of(webhook.when, decisions=webhook.decisions) if webhook.when else None
        self.sender = Sender(webhook, queue, erasures)
        self.task = start_critical(self.sender.run())


class Item:
    """An event or a decision, made ready once for all of its site's webhooks."""

    def __init__(self, row: bytes, row_format: RowFormat, ids: EventIds) -> None:
        self._is_decision = row_format == inbox.DECISION_FORMAT
        if self._is_decision:
            values = row_format.unpack(row)
            self.visitor_id, self.at, self.body = values["visitor_id"].decode(), values["timestamp"], values["answer"]
        else:
            stored = Stored.from_row(row, row_format)
            self.visitor_id, self.at = stored.visitor_id, stored.timestamp
            self.body = msgspec.json.encode(event_of(ids, stored))

    @cached_property
    def values(self) -> dict[str, Any]:
        return filters.values_of(self.body, is_decision=self._is_decision)


class WebhookSender:
    def __init__(self, launch: Launch) -> None:
        directory = launch.settings.directory
        self._shared = launch.shared()
        self._vault = Vault(launch.settings)
        self._disk = Disk(directory)
        self._spool = inbox.open_spool(directory)
        self._queue = Queue(directory)
        self._erasures = Erasures(self._vault, self._queue)
        self._applied: Control | None = None
        self._subscribers: dict[str, Subscriber] = {}  # by webhook ID
        self._audiences: dict[tuple[int, bool], list[Subscriber]] = {}  # by site ID, and whether for decisions
        self._throttled_log = ThrottledLog(log)

    async def serve(self) -> None:
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()
        loop.add_signal_handler(signal.SIGTERM, stopping.set)
        loop.set_default_executor(ThreadPoolExecutor(MAX_WEBHOOKS))  # so that no slow DNS holds up another webhook's
        tasks = [start_critical(self._beat()), start_critical(self._work())]
        await stopping.wait()
        tasks = [*tasks, *(each.task for each in self._subscribers.values())]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    async def _beat(self) -> None:
        while True:
            self._shared.host.webhooks_heartbeat_ns = time.monotonic_ns()
            await asyncio.sleep(SWEEP_S)

    async def _work(self) -> None:
        await self._queue.retrying(self._queue.open)
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._sweep())
                while True:
                    await self._follow()
                    await self._empty_inbox()
                    await asyncio.sleep(POLL_S)
        finally:
            self._queue.close()

    async def _sweep(self) -> None:
        while True:
            is_behind = await self._queue.retrying(self._erasures.sweep)
            await asyncio.sleep(0 if is_behind else SWEEP_S)

    async def _follow(self) -> None:
        """A webhook never changes, so its ID tells whether it is new."""
        control = self._vault.current()
        if control is self._applied:
            return
        wanted = {webhook.id: (site, webhook) for site in control.sites for webhook in site.webhooks}
        for webhook_id in self._subscribers.keys() - wanted.keys():
            self._subscribers.pop(webhook_id).task.cancel()
        await self._queue.retrying(self._queue.keep_only, wanted)
        self._audiences = {}
        for site, webhook in wanted.values():
            if webhook.id not in self._subscribers:
                self._subscribers[webhook.id] = Subscriber(site, webhook, self._queue, self._erasures)
            self._audiences.setdefault((site.id, webhook.decisions), []).append(self._subscribers[webhook.id])
        self._applied = control

    async def _empty_inbox(self) -> None:
        """A file goes only after its deliveries are queued, so a crash repeats them and loses none."""
        added = self._shared.inbox_added_bytes
        waiting = self._spool.scan()
        self._shared.host.inbox_base_bytes = sum(waiting.values()) - added
        for name, size in waiting.items():
            await self._follow()
            await self._take(name, self._read(name))
            (self._spool.path / name).unlink()
            self._shared.host.inbox_base_bytes -= size

    def _read(self, name: str) -> Batch:
        try:
            return self._spool.read(name)
        except (DamagedBatch, OperatorError, OSError) as error:
            log.error("webhooks lose a file that cannot be read", extra={"file": name, "reason": str(error)})
            return Batch(b"", 0)

    async def _take(self, name: str, batch: Batch) -> None:
        messages: dict[Subscriber, list[Message]] = defaultdict(list)
        errors: dict[Subscriber, list[str]] = defaultdict(list)
        for place, row in enumerate(batch.split()):
            site_id = int.from_bytes(row[:4], "little")
            if not (audience := self._audiences.get((site_id, batch.row_format == inbox.DECISION_FORMAT))):
                continue
            item = Item(row, batch.row_format, audience[0].ids)
            delivery_id = blake2b(f"{name} {place}".encode(), digest_size=16).hexdigest()
            for each in audience:
                try:
                    if each.condition is None or each.condition.matches(item.values):
                        messages[each].append(Message(delivery_id, site_id, item.visitor_id, item.body, item.at))
                except ConditionFailed as error:
                    errors[each].append(str(error)[:MAX_ERROR_LENGTH])
            await asyncio.sleep(0)  # lets the senders run
        for each, found in messages.items():
            await self._queue.retrying(self._enqueue, each, found)
        for each, reasons in errors.items():
            await self._queue.retrying(self._queue.count_filter_failures, each.webhook.id, reasons)

    def _enqueue(self, subscriber: Subscriber, messages: list[Message]) -> None:
        kept = self._erasures.without_erased(subscriber.site, messages)
        dropped = self._queue.add(subscriber.webhook.id, kept, inbox.spare_bytes(self._disk, self._shared))
        if dropped:
            facts = {"webhook": subscriber.webhook.id, "deliveries": dropped}
            self._throttled_log.error("dropping deliveries, as a webhook's backlog or the disk is full", extra=facts)
        subscriber.sender.wake.set()


def run(launch: Launch) -> None:
    os.nice(NICENESS)
    uvloop.run(WebhookSender(launch).serve())
