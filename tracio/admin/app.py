"""The admin port's routes."""

import json
import time
from dataclasses import dataclass
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tracio._core.errors import Refusal, unavailable
from tracio._core.event import EventIds
from tracio.admin import metrics
from tracio.board import Board
from tracio.config.control import ApiKey, Site, now_ms
from tracio.config.registry import Registry
from tracio.events.database import Database, DatabaseError
from tracio.events.reasons import signal_names, term_weights
from tracio.events.writer import Writer

ARRIVAL_WAIT_S = 2.0
RECENT_MS = 60_000


@dataclass(frozen=True)
class Office:
    registry: Registry
    database: Database
    writer: Writer
    board: Board


def _json(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(body), status, headers, "application/json")


def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = Refusal(error.status_code, error.detail.lower().replace(" ", "_"), error.detail)
    if not isinstance(error, Refusal):
        error = unavailable("the event store is unavailable")
    headers = {name: str(value) for name, value in error.headers.items()}
    return _json({"error": {"code": error.code, "message": error.message}}, error.status, headers)


def _site_of(office: Office, request: Request) -> Site:
    secret_key = request.headers.get("authorization", "").partition(" ")[2].strip()
    if not secret_key:
        raise Refusal(403, "secret_api_key_required", "send the site's secret key as a bearer token")
    digest = ApiKey.digest_of(secret_key)
    for site in office.registry.vault.current().sites:
        if any(key.digest == digest and key.is_live for key in site.api_keys):
            return site
    raise Refusal(403, "secret_api_key_not_found", "no site has this secret key")


def _get_event(request: Request) -> Response:
    office: Office = request.app.state.office
    site, event_id = _site_of(office, request), request.path_params["event_id"]
    not_found = Refusal(404, "event_not_found", "no event has this ID")
    if (parsed := EventIds(site.hash_key).parse(event_id)) is None:
        raise not_found
    visitor_id, timestamp, suffix = parsed
    deadline = time.monotonic() + ARRIVAL_WAIT_S
    while not (
        rows := office.database.query("event", site=site.id, visitor_id=visitor_id, timestamp=timestamp, suffix=suffix)
    ):
        if now_ms() - timestamp > RECENT_MS:
            raise not_found
        if time.monotonic() > deadline:
            raise unavailable("the event has not reached the store yet")
        office.writer.hurry()
        time.sleep(0.02)
    row = rows[0]
    identification = {
        "visitor_id": visitor_id,
        "visitor_found": row["match"] != "new",
        "confidence": {"score": round(row["confidence"], 4)},
        "first_seen_at": row["first_seen_at"],
    }
    reasons = {
        "match": row["match"],
        "degraded": bool(row["degraded"]),
        "crowd": bool(row["crowd"]),
        "agreed": signal_names(row["agreed"]),
        "changed": signal_names(row["changed"]),
        "weights": term_weights(bytes.fromhex(row["reasons_hex"])),
    }
    event = {"event_id": event_id, "timestamp": timestamp, "replayed": bool(row["replayed"])}
    event |= {name: row[name] for name in ("ip_address", "linked_id", "url", "user_agent") if row[name]}
    return _json({**event, "tags": json.loads(row["tags"] or "{}"), "identification": identification, "tracio": reasons})


async def _metrics(request: Request) -> Response:
    return Response(metrics.BoardCollector(request.app.state.office.board).text(), media_type=metrics.CONTENT_TYPE)


def make_app(office: Office) -> Starlette:
    app = Starlette(
        routes=[Route("/v4/events/{event_id}", _get_event), Route("/metrics", _metrics)],
        exception_handlers=dict.fromkeys((Refusal, HTTPException, DatabaseError), _refuse),
    )
    app.state.office = office
    return app
