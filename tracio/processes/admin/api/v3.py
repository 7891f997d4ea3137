"""Calls to Fingerprint's older API, whose paths are also the dashboard's."""

from starlette.requests import Request

from tracio._core.base.errors import Refusal

_SUCCESSORS = {  # by method, and how the path begins
    ("GET", "/events/search"): "GET /v4/events",
    ("GET", "/events/"): "GET /v4/events/{event_id}",
    ("PUT", "/events/"): "PATCH /v4/events/{event_id}",
    ("GET", "/visitors/"): "GET /v4/events?visitor_id={visitor_id}",
    ("DELETE", "/visitors/"): "DELETE /v4/visitors/{visitor_id}",
    ("GET", "/related-visitors"): "GET /v4/events/{event_id}, and read tracio.related",
}


def v3_refusal(request: Request) -> Refusal | None:
    """Only that API sends its key in these ways."""
    path = request.url.path
    if path.startswith("/v4/") or not ("auth-api-key" in request.headers or "api_key" in request.query_params):
        return None
    routes = (new for (method, old), new in _SUCCESSORS.items() if method == request.method and path.startswith(old))
    route = next(routes, "the routes under /v4/")
    return Refusal(404, "not_found", f"tracio has no v3 API; use {route}, with the secret key as a bearer token")
