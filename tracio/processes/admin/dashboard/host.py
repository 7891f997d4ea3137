"""The pages about this host: its health, its accuracy, and how to send it visits."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal
from tracio._core.base.meters import BUDGETS_MS
from tracio.addresses.kinds import ASN, LOCATION
from tracio.addresses.sources import Credit
from tracio.addresses.status import credits_of
from tracio.base.clock import now_ms
from tracio.base.errors import OperatorError
from tracio.control.sites import describe_origins
from tracio.events.query.scope import LOOKUP, SiteEvents
from tracio.identity.estimate import BIASES, counts_of, estimate
from tracio.processes.admin import metrics
from tracio.processes.admin.dashboard.pages import is_https, page
from tracio.processes.admin.dashboard.troubles import Trouble, clickhouse_trouble, redis_trouble
from tracio.processes.admin.state import Admin, admin_of
from tracio.stores.clickhouse.schema.catalog import DatabaseError
from tracio.stores.redis.status import ring_status

PING_S = 3


def address_credits(request: Request) -> list[Credit]:
    """The licences of address data ask for a link on each page that shows it."""
    return credits_of(admin_of(request).registry.settings.directory, (LOCATION, ASN))


async def install(request: Request, events: SiteEvents) -> Response:
    settings, host = admin_of(request).registry.settings, request.url.hostname or "localhost"
    host = f"[{host}]" if ":" in host else host
    guess = f"https://{host}" if is_https(request) else f"http://{host}:{settings.port}"
    endpoint = settings.public_url[0].rstrip("/") if settings.public_url else guess
    admin = request.base_url.replace(scheme="https") if is_https(request) else request.base_url
    origins = describe_origins(events.site)
    values = {"is_guess": not settings.public_url, "is_waiting": request.url.path == "/"}
    return await page(request, "install", 200, endpoint=endpoint, admin=str(admin), origins=origins, **values)


async def accuracy(request: Request, events: SiteEvents) -> Response:
    admin = admin_of(request)
    found = estimate(counts_of(admin.shared.tallies, events.site.id))
    return await page(request, "accuracy", found=found, biases=BIASES, every=admin.registry.settings.audit_every)


async def health(request: Request, events: SiteEvents) -> Response:
    admin = admin_of(request)
    nodes, clickhouse = await asyncio.gather(admin.redis.run(ring_status, admin.registry), _ping(admin, events))
    control = admin.registry.vault.current()
    owner = events.site.name if events.site.id in control.layout.dedicated else None
    nodes, erasures = [node for node in nodes if node.site == owner], await admin.pages.run(admin.erasures.waiting)
    if ailing := [f"{node.name} is {node.health}" for node in nodes if node.health != "ok"]:
        request.state.troubles["redis"] = redis_trouble(f"Redis is failing: the node {', '.join(ailing)}.")
    if clickhouse != "ok":
        request.state.troubles["clickhouse"] = clickhouse_trouble(clickhouse)
    if erasures.trouble:
        cost, remedy = "That data is hidden, but still on disk.", "If one has failed, the server's log says why."
        request.state.troubles["erasures"] = Trouble(f"{erasures.trouble}.", cost, remedy)
    return await page(
        request,
        "health",
        stages={stage: (metrics.stage_times(admin.shared, stage), ms / 1000) for stage, ms in BUDGETS_MS.items()},
        nodes=nodes,
        clickhouse=clickhouse,
        erasures=erasures,
        move=control.move,
        shared=admin.shared,
        spool_limit_bytes=admin.registry.settings.spool_limit_mb << 20,
        lag_s=(now_ms() - admin.writer.written_until_ms) / 1000 if admin.writer.written_until_ms else None,
    )


async def _ping(admin: Admin, events: SiteEvents) -> str:
    """With nothing to write, the writer would not notice an outage."""
    try:
        await asyncio.wait_for(admin.counts.run(events.query, "ping", LOOKUP), PING_S)
    except (DatabaseError, OperatorError, Refusal, TimeoutError):
        return "down"
    return "taking no events" if admin.writer.is_failing else "ok"
