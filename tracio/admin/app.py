"""The admin port's routes, and the one shape of its errors."""

import logging

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tracio._core.errors import Refusal, unavailable
from tracio.admin import api, dashboard, metrics, openapi, privacy
from tracio.admin.office import Office, office_of
from tracio.admin.shapes import Error, ErrorResponse
from tracio.errors import OperatorError
from tracio.events.database import DatabaseError
from tracio.logs import Throttle

log = logging.getLogger(__name__)
_complaints = Throttle()


def _refusal_for(error: Exception) -> Refusal:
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
        case DatabaseError() | OperatorError():
            if _complaints.is_due():
                log.error("a query failed", extra={"reason": str(error)})
            return unavailable("the event store is unavailable")
    return Refusal(500, "failed", "an internal error, which the server has logged")


async def _refuse(request: Request, error: Exception) -> Response:
    refusal = _refusal_for(error)
    if "text/html" in request.headers.get("accept", "") and getattr(request.state, "is_page", False):
        return dashboard.error_page(request, refusal)
    headers = {name: str(value) for name, value in refusal.headers.items()}
    return api.json_response(ErrorResponse(Error(refusal.code, refusal.message)), refusal.status, headers)


async def _event(request: Request) -> Response:
    return await (api.update_event if request.method == "PATCH" else api.get_event)(request)


async def _metrics(request: Request) -> Response:
    office = office_of(request)
    return Response(metrics.BoardCollector(office.board, office.database).text(), media_type=metrics.CONTENT_TYPE)


async def _openapi(_: Request) -> Response:
    return api.json_response(openapi.document())


def make_app(office: Office) -> Starlette:
    routes = [
        Route("/v4/events/{event_id}", _event, methods=["GET", "PATCH"]),
        Route("/v4/events", api.search_events),
        Route("/v4/visitors/{visitor_id}", privacy.delete_visitor, methods=["DELETE"]),
        Route("/v4/visitors", privacy.delete_account, methods=["DELETE"]),
        Route("/v4/export", privacy.export),
        Route("/openapi.json", _openapi),
        Route("/metrics", _metrics),
        *dashboard.ROUTES,
        Mount("/static", StaticFiles(packages=[(__package__, "static")])),
    ]
    errors = (Refusal, HTTPException, ClientDisconnect, DatabaseError, OperatorError, Exception)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(errors, _refuse))
    app.router.redirect_slashes = False
    app.state.office = office
    return app
