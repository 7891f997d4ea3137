"""The server API's routes."""

from starlette.requests import Request
from starlette.responses import Response

from tracio.processes.admin.api import connections, decisions, devices, events, labels, lists, openapi, privacy, splits
from tracio.processes.admin.guard import Routes, WithoutKey


async def _openapi(_: Request) -> Response:
    return events.json_response(openapi.document())


ROUTES: Routes = {
    "/v4/events/{event_id}/split": {"POST": splits.split_event},
    "/v4/events/{event_id}": {"GET": events.get_event, "PATCH": events.update_event},
    "/v4/events": {"GET": events.search_events},
    "/v4/visitors/{visitor_id}": {"DELETE": privacy.delete_visitor},
    "/v4/visitors": {"DELETE": privacy.delete_visitors},
    "/v4/accounts": {"DELETE": privacy.delete_account},
    "/v4/connections": {"GET": connections.connections},
    "/v4/export": {"GET": privacy.export},
    "/v4/decisions": {"GET": decisions.search_decisions},
    "/v4/pairs": {"DELETE": devices.undo_pair},
    "/v4/devices": {"GET": devices.list_devices},
    "/v4/devices/{id}": {"DELETE": devices.revoke_device},
    "/v4/labels": {"POST": labels.add_label},
    "/v4/lists": {"GET": lists.search_entries, "POST": lists.add_entry},
    "/v4/lists/{id}": {"DELETE": lists.delete_entry},
    "/openapi.json": {"GET": WithoutKey(_openapi)},
}
