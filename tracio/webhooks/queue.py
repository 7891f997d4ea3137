"""This host's deliveries, from the inbox until a receiver takes them. Only the webhook sender writes here."""

import asyncio
import json
import logging
import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, ParamSpec, TypeVar

from tracio.base.clock import DAY_MS, now_ms
from tracio.base.errors import OperatorError
from tracio.base.logs import ThrottledLog
from tracio.stores.journal.rows import is_damage, named_statements
from tracio.stores.journal.store import JournalUnavailable
from tracio.webhooks.inbox import folder_of

log = logging.getLogger(__name__)

FILE = "queue.sqlite"
MAX_BACKLOG_BYTES = 128 << 20  # of one webhook's bodies
GIVE_UP_AFTER_MS = DAY_MS
FIRST_RETRY_MS = 2_000
MAX_RETRY_MS = 600_000
LOCK_WAIT_S = 0.5
STORAGE_RETRY_S = 1.0

_SCHEMA = (files(__package__) / "sql/schema.sql").read_text()
_SQL = named_statements((files(__package__) / "sql/statements.sql").read_text())

P = ParamSpec("P")
T = TypeVar("T")


class Message(NamedTuple):
    id: str  # the same in every attempt
    site_id: int
    visitor_id: str
    body: bytes
    at: int  # when its event or decision happened


class Delivery(NamedTuple):
    number: int
    attempts: int
    message: Message


class DeliveryCounts(NamedTuple):
    waiting: int = 0
    waiting_bytes: int = 0
    delivered: int = 0
    failed_attempts: int = 0
    dropped: int = 0
    expired: int = 0
    filter_failures: int = 0
    last_error: str = ""  # empty once a delivery has succeeded
    last_filter_error: str = ""


class Queue:
    def __init__(self, directory: Path) -> None:
        self._path = folder_of(directory) / FILE
        self._db: sqlite3.Connection
        self._throttled_log = ThrottledLog(log)

    def open(self) -> None:
        self._db = sqlite3.connect(self._path, LOCK_WAIT_S)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    async def retrying(self, work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """Waits out a full disk or a busy journal. A damaged queue is deleted, for a restart to make anew."""
        while True:
            try:
                return work(*arguments, **options)
            except (sqlite3.Error, JournalUnavailable, OSError) as error:
                if is_damage(error):
                    for path in self._path.parent.glob(f"{FILE}*"):
                        path.unlink()
                    raise OperatorError(f"{self._path} was damaged, and its deliveries are lost: {error}") from None
                self._throttled_log.error("webhooks wait for this host's disk", extra={"reason": str(error)})
            await asyncio.sleep(STORAGE_RETRY_S)

    def keep_only(self, webhook_ids: Collection[str]) -> None:
        with self._db as db:
            gone = [row[:1] for row in db.execute(_SQL["tallies"]) if row[0] not in webhook_ids]
            db.executemany(_SQL["remove_deliveries"], gone)
            db.executemany(_SQL["remove_webhook"], gone)
            db.executemany(_SQL["add_webhook"], [(each,) for each in webhook_ids])
        self._db.execute(_SQL["empty_log"])

    def add(self, webhook_id: str, messages: Sequence[Message], spare_bytes: int) -> int:
        """Returns how many there was no room for."""
        with self._db as db:
            (waiting_bytes,) = db.execute(_SQL["waiting_bytes"], [webhook_id]).fetchone()
            room, now, dropped = min(MAX_BACKLOG_BYTES - waiting_bytes, spare_bytes), now_ms(), 0
            for message in messages:
                if len(message.body) > room:
                    dropped += 1
                else:
                    room -= len(message.body)
                    db.execute(_SQL["add"], (webhook_id, *message, now))
            db.execute(_SQL["count_dropped"], (dropped, webhook_id))
        return dropped

    def count_filter_failures(self, webhook_id: str, errors: Sequence[str]) -> None:
        with self._db as db:
            db.execute(_SQL["count_filter_failures"], (len(errors), errors[-1], webhook_id))

    def due(self, webhook_id: str, without: Collection[int], limit: int) -> list[Delivery]:
        rows = self._db.execute(_SQL["due"], (webhook_id, now_ms(), json.dumps(list(without)), limit))
        return [Delivery(number, attempts, Message(*message)) for number, attempts, *message in rows]

    def settle(self, webhook_id: str, delivery: Delivery, error: str) -> None:
        """Records an attempt. Each failure doubles the wait for the next."""
        with self._db as db:
            if error:
                wait_ms = min(FIRST_RETRY_MS << delivery.attempts, MAX_RETRY_MS)
                db.execute(_SQL["postpone"], (now_ms() + wait_ms, delivery.number))
                db.execute(_SQL["count_failed_attempt"], (error, webhook_id))
            else:
                db.execute(_SQL["remove"], [delivery.number])
                db.execute(_SQL["count_delivered"], [webhook_id])

    def expire(self, webhook_id: str) -> int:
        with self._db as db:
            if count := db.execute(_SQL["expire"], (webhook_id, now_ms() - GIVE_UP_AFTER_MS)).rowcount:
                db.execute(_SQL["count_expired"], (count, webhook_id))
        return count

    def erase(self, visitors: Iterable[tuple[int, str]]) -> None:
        """By site and ID. The write-ahead log goes too, as it still holds what was sent or deleted lately."""
        with self._db as db:
            db.executemany(_SQL["erase"], visitors)
        self._db.execute(_SQL["empty_log"])

    def erase_where(self, site_id: int, is_erased: Callable[[Message], bool]) -> None:
        with self._db as db:
            rows = db.execute(_SQL["of_site"], [site_id])
            db.executemany(_SQL["remove"], [[number] for number, *message in rows if is_erased(Message(*message))])
        self._db.execute(_SQL["empty_log"])

    def is_empty(self) -> bool:
        return not self._db.execute(_SQL["any_delivery"]).fetchall()


def read_delivery_counts(directory: Path) -> dict[str, DeliveryCounts]:
    """By webhook, for any process. Raises sqlite3.Error."""
    path = (folder_of(directory) / FILE).absolute()
    if not path.exists():
        return {}
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", LOCK_WAIT_S, uri=True)) as db:
        return {webhook_id: DeliveryCounts(*tally) for webhook_id, *tally in db.execute(_SQL["tallies"])}
