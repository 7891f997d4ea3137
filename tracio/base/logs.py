"""Logs: one JSON object a line, on standard error. Facts go in `extra`, so that no text can forge a line."""

import json
import logging
import time
from datetime import UTC, datetime
from typing import Any

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonFormatter(logging.Formatter):
    def __init__(self, process: str) -> None:
        super().__init__()
        self._process = process

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "process": self._process,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _BUILT_IN},
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def configure(process: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(process))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("tracio").setLevel(level.upper())
    for library in ("clickhouse_driver", "redis"):  # they repeat, with tracebacks, what we report once
        logging.getLogger(library).setLevel(logging.CRITICAL)
    logging.captureWarnings(True)


class Throttle:
    """Is due at most once in each interval."""

    def __init__(self, interval_s: float = 30.0) -> None:
        self._interval_s = interval_s
        self._next = 0.0

    def is_due(self) -> bool:
        if time.monotonic() < self._next:
            return False
        self._next = time.monotonic() + self._interval_s
        return True


class ThrottledLog(logging.LoggerAdapter[logging.Logger]):
    """Logs a lasting fault now and then, not on every attempt."""

    def __init__(self, logger: logging.Logger, interval_s: float = 30.0) -> None:
        super().__init__(logger)
        self._throttle = Throttle(interval_s)

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        if self._throttle.is_due():
            self.logger.log(level, msg, *args, **kwargs)
