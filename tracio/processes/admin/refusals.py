"""What the admin port says of an error."""

import logging

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tracio._core.base.errors import Refusal, unavailable
from tracio.base.errors import OperatorError
from tracio.base.logs import ThrottledLog
from tracio.stores.clickhouse.schema.catalog import DatabaseError
from tracio.stores.journal.store import JournalUnavailable

log = logging.getLogger(__name__)
_throttled_log = ThrottledLog(log)

FORESEEN = (Refusal, HTTPException, ClientDisconnect, DatabaseError, OperatorError)


def refusal_for(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException():
            return Refusal(
                error.status_code, error.detail.lower().replace(" ", "_"), error.detail, dict(error.headers or {})
            )
        case ClientDisconnect():
            return Refusal(400, "request_cannot_be_parsed", "the body was cut short")
        case DatabaseError() if error.is_over_limit:
            return Refusal(504, "failed", "the query passed its time or memory limit; narrow start and end")
        case JournalUnavailable():
            _throttled_log.error("cannot read the journal", extra={"reason": str(error)})
            return unavailable("this host's journal is unavailable")
        case DatabaseError() | OperatorError():
            _throttled_log.error("a query failed", extra={"reason": str(error)})
            return unavailable("the event store is unavailable")
    return Refusal(500, "failed", "an internal error, which the server has logged")
