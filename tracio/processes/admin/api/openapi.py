"""The OpenAPI document, made from the classes that check requests and encode answers."""

from functools import cache
from typing import Any, NamedTuple

import msgspec

from tracio import __version__
from tracio.decisions.lists.entries import ListEntry
from tracio.decisions.shapes import Answer, Question
from tracio.events.shapes import Event
from tracio.processes.admin.api.connections import Around, Connections
from tracio.processes.admin.api.decisions import DecisionPage, DecisionSearch
from tracio.processes.admin.api.devices import Devices, OfAccount, PairName
from tracio.processes.admin.api.labels import Labelled, NewLabel
from tracio.processes.admin.api.lists import ListPage, ListSearch, NewListEntry
from tracio.processes.admin.api.splits import NewVisitor
from tracio.processes.admin.inputs import AccountQuery, EventOptions, EventQuery, EventUpdate, Export, NoParameters
from tracio.processes.admin.shapes import Erased, ErrorResponse, EventSearch, Footprint

_REFERENCE = "#/components/schemas/{name}"


class _Operation(NamedTuple):
    method: str
    path: str
    name: str
    summary: str
    query: type = NoParameters
    answer: type | None = None
    body: type | None = None
    media_type: str = "application/json"
    status: str = "200"


_OPERATIONS = (
    _Operation("get", "/v4/events/{event_id}", "getEvent", "Get an event", EventOptions, Event),
    _Operation("patch", "/v4/events/{event_id}", "updateEvent", "Update an event", body=EventUpdate),
    _Operation("get", "/v4/events", "searchEvents", "Search events", EventQuery, EventSearch),
    _Operation("delete", "/v4/visitors/{visitor_id}", "deleteVisitorData", "Erase a visitor"),
    _Operation("delete", "/v4/visitors", "deleteLinkedVisitors", "Erase a linked ID's visitors", AccountQuery, Erased),
    _Operation("delete", "/v4/accounts", "deleteAccount", "Erase a linked ID alone", AccountQuery, Footprint),
    _Operation("get", "/v4/connections", "getConnections", "Get a cluster", Around, Connections),
    _Operation(
        "get", "/v4/export", "exportEvents", "Export events, one a line", Export, Event, None, "application/x-ndjson"
    ),
    _Operation("post", "/v4/events/{event_id}/decision", "decide", "Decide an event", answer=Answer, body=Question),
    _Operation(
        "post", "/v4/decisions", "createDecision", "Decide, with or without an event", answer=Answer, body=Question
    ),
    _Operation("get", "/v4/devices", "listDevices", "List an account's devices", OfAccount, Devices),
    _Operation("delete", "/v4/devices/{id}", "revokeDevice", "Revoke a device", OfAccount),
    _Operation("post", "/v4/events/{event_id}/split", "splitEvent", "Give a storage its own ID", answer=NewVisitor),
    _Operation("get", "/v4/decisions", "searchDecisions", "Search decisions", DecisionSearch, DecisionPage),
    _Operation("delete", "/v4/pairs", "deletePair", "Undo a confirmed pair", PairName),
    _Operation("post", "/v4/labels", "addLabel", "Label an account or an event", answer=Labelled, body=NewLabel),
    _Operation("post", "/v4/lists", "addListEntry", "Add to a list", answer=ListEntry, body=NewListEntry, status="201"),
    _Operation("get", "/v4/lists", "searchListEntries", "Search the lists", ListSearch, ListPage),
    _Operation("delete", "/v4/lists/{id}", "deleteListEntry", "Remove from a list"),
)


@cache
def document() -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for operation in _OPERATIONS:
        paths.setdefault(operation.path, {})[operation.method] = _describe(operation)
    _, schemas = msgspec.json.schema_components(
        [ErrorResponse, *(shape for each in _OPERATIONS for shape in (each.answer, each.body) if shape)],
        ref_template=_REFERENCE,
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "tracio server API", "version": __version__},
        "security": [{"secretKey": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"secretKey": {"type": "http", "scheme": "bearer"}}},
    }


def _describe(operation: _Operation) -> dict[str, Any]:
    query = msgspec.json.schema_components([operation.query])[1][operation.query.__name__]
    parameters = [
        {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
        for name, schema in query["properties"].items()
    ]
    if in_path := operation.path.partition("{")[2].partition("}")[0]:
        parameters.append({"name": in_path, "in": "path", "required": True, "schema": {"type": "string"}})
    if operation.body is Question:
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}})
    responses = {
        operation.status: {"description": "Done", **_content(operation.answer, operation.media_type)},
        "default": {"description": "Refused", **_content(ErrorResponse)},
    }
    is_required = operation.body is not Question
    body = {"requestBody": {"required": is_required, **_content(operation.body)}} if operation.body else {}
    about = {"operationId": operation.name, "summary": operation.summary}
    return {**about, "parameters": parameters, **body, "responses": responses}


def _content(shape: type | None, media_type: str = "application/json") -> dict[str, Any]:
    return {"content": {media_type: {"schema": {"$ref": _REFERENCE.format(name=shape.__name__)}}}} if shape else {}
