"""The admin port's routes, and the one shape of its errors."""

import asyncio
import time

from prometheus_client import generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from tracio._core.base.errors import unavailable
from tracio.decisions.meters import DecisionCollector
from tracio.processes.admin import for_deciders, metrics
from tracio.processes.admin.api import routes as api
from tracio.processes.admin.api.events import json_response
from tracio.processes.admin.api.v3 import v3_refusal
from tracio.processes.admin.dashboard import routes as dashboard
from tracio.processes.admin.dashboard.pages import error_page, wants_html
from tracio.processes.admin.guard import Routes, WithoutKey, guarded
from tracio.processes.admin.refusals import FORESEEN, refusal_for
from tracio.processes.admin.shapes import Error, ErrorResponse
from tracio.processes.admin.state import Admin, admin_of
from tracio.processes.admin_port import INTERNAL, PEER_HEADER


async def _refuse(request: Request, error: Exception) -> Response:
    outdated = v3_refusal(request)
    refusal = outdated or refusal_for(error)
    if wants_html(request) and not outdated:
        return error_page(request, refusal)
    headers = {name: str(value) for name, value in refusal.headers.items()}
    return json_response(ErrorResponse(Error(refusal.code, refusal.message)), refusal.status, headers)


async def _metrics(request: Request) -> Response:
    admin = admin_of(request)
    webhooks = await asyncio.to_thread(metrics.WebhookCollector(admin.shared, admin.registry.settings.directory).text)
    text = (
        metrics.HostCollector(admin.shared, admin.database).text()
        + generate_latest(DecisionCollector(admin.shared.deciders))
        + webhooks
    )
    text += metrics.AuditCollector(admin.shared, admin.registry.vault.current().sites).text()
    text += await asyncio.to_thread(metrics.ErasureCollector(admin.erasures).text)
    return Response(text, media_type=metrics.CONTENT_TYPE)


async def _healthz(_: Request) -> Response:
    return json_response({"status": "ok"})


async def _readyz(request: Request) -> Response:
    """Decisions need Redis, and go on without ClickHouse."""
    if time.monotonic_ns() > admin_of(request).shared.host.lease_until_ns:
        raise unavailable("this host has lost touch with the profile store")
    return await _healthz(request)


ROUTES: Routes = {
    **api.ROUTES,
    **dashboard.ROUTES,
    **for_deciders.ROUTES,
    "/metrics": {"GET": WithoutKey(_metrics)},
    "/healthz": {"GET": WithoutKey(_healthz)},
    "/readyz": {"GET": WithoutKey(_readyz)},
}


def _with_peers(app: ASGIApp) -> ASGIApp:
    """Every request comes from a decider, which names the client unless the request is its own."""

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (peer := dict(scope["headers"]).get(PEER_HEADER)) is not None:
            scope["client"] = peer.decode(), 0
            scope["path"] = "/nowhere" if scope["path"].startswith(INTERNAL) else scope["path"]
        await app(scope, receive, send)

    return call


def make_app(admin: Admin) -> ASGIApp:
    routes = [
        *guarded(ROUTES),
        Mount("/static", StaticFiles(packages=[("tracio.processes.admin.dashboard", "static")])),
    ]
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys((*FORESEEN, Exception), _refuse))
    app.router.redirect_slashes = False
    app.state.admin = admin
    return _with_peers(app)
