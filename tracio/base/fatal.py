"""A background thread or task that dies takes its process along, so that it is restarted and never half alive."""

import asyncio
import logging
import os
import threading
from collections.abc import Coroutine
from typing import Any, NoReturn, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")


def fail_with_threads() -> None:
    threading.excepthook = lambda ended: _fail(ended.thread.name if ended.thread else "", ended.exc_value)


def start_critical(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task that nobody awaits. Cancelling it is no failure."""

    def check(task: asyncio.Task[T]) -> None:
        if not task.cancelled() and task.exception():
            _fail(repr(work), task.exception())

    task = asyncio.create_task(work)
    task.add_done_callback(check)
    return task


def _fail(name: str, error: BaseException | None) -> NoReturn:
    log.critical("stopping, as background work has failed", exc_info=error, extra={"work": name})
    os._exit(os.EX_SOFTWARE)  # an exception would end only this thread or callback
