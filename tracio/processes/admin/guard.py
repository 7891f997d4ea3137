"""Who may use a route. The admin port's routes are made here, and need a site's secret key unless marked."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tracio._core.base.errors import Refusal
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.state import Access, Admin, admin_of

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
        access = admit(admin, request.headers.get("authorization", ""), to_change=method != "GET")
        request.state.site, request.state.author = access.site, f"key {access.key.id}"
        return await handler(request, admin.events(access.site))

    return endpoint


def admit(admin: Admin, authorization: str, *, to_change: bool) -> Access:
    scheme, _, secret_key = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secret_key.strip():
        raise Refusal(403, "secret_api_key_required", "send the site's secret key as a bearer token")
    if (access := admin.access(secret_key)) is None:
        raise Refusal(403, "secret_api_key_not_found", "no site has this secret key")
    if to_change and access.key.read_only:
        raise Refusal(403, "feature_not_enabled", "this key is read-only")
    return access
