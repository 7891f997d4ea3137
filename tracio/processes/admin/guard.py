"""Who may use a route. The admin port's routes are made here, and need a site's secret key unless marked."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.state import admin_of

Handler = Callable[[Request], Awaitable[Response]]
SiteHandler = Callable[[Request, SiteEvents], Awaitable[Response]]


class WithoutKey(NamedTuple):
    """Marks a handler that is open to anyone, or checks for itself who is asking."""

    handler: Handler


Routes = Mapping[str, Mapping[str, SiteHandler | WithoutKey]]  # by path, then method


def guarded(routes: Routes) -> list[Route]:
    return [Route(path, _endpoint(handlers), methods=list(handlers)) for path, handlers in routes.items()]


def _endpoint(handlers: Mapping[str, SiteHandler | WithoutKey]) -> Handler:
    async def endpoint(request: Request) -> Response:
        method = "GET" if request.method == "HEAD" else request.method
        if isinstance(handler := handlers[method], WithoutKey):
            return await handler.handler(request)
        admin = admin_of(request)
        control, authorization = admin.registry.vault.current(), request.headers.get("authorization", "")
        access = admin.secret_keys.admit(control, authorization, to_change=method != "GET")
        request.state.site, request.state.author = access.site, f"key {access.key.id}"
        return await handler(request, admin.events(access.site))

    return endpoint
