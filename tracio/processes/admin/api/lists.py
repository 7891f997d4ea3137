"""The routes of the block and trust lists."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal, malformed
from tracio.decisions.lists.entries import ID, Draft, ListEntry
from tracio.decisions.lists.kinds import ValueKind
from tracio.decisions.lists.store import NoRoom, SiteLists
from tracio.decisions.lists.values import InvalidEntry, ListName
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.api.events import json_response
from tracio.processes.admin.inputs import NoParameters, parameters, struct_of
from tracio.processes.admin.state import admin_of, record

MAX_PAGE = 1_000


class NewListEntry(msgspec.Struct, forbid_unknown_fields=True):
    list: ListName
    kind: ValueKind
    value: Annotated[str | int, Meta(description="an address may be a CIDR range, and an ASN a number")]
    note: str | None = None
    author: Annotated[str, Meta(description="by default, the secret key's ID")] | None = None
    expires_at: Annotated[int, Meta(description="Unix milliseconds")] | None = None
    exact: Annotated[bool, Meta(description="take a value that looks like a slip, such as an account with a *")] = False


class ListSearch(msgspec.Struct):
    list: ListName | None = None
    kind: ValueKind | None = None
    value: Annotated[str, Meta(description="the entry's own value, in any spelling")] | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 100
    pagination_key: Annotated[str, Meta(pattern=f"^{ID.pattern}$")] | None = None


class ListPage(msgspec.Struct, omit_defaults=True):
    entries: list[ListEntry]
    pagination_key: str | None = None


async def add_entry(request: Request, events: SiteEvents) -> Response:
    parameters(request, NoParameters)
    new = await struct_of(request, NewListEntry)
    author = new.author or request.state.author
    draft = Draft(new.list, new.kind, str(new.value), new.note or "", author, new.expires_at, new.exact)
    (entry,) = await add_to_list(request, events, [draft], draft.note)
    return json_response(entry, 201)


async def add_to_list(request: Request, events: SiteEvents, drafts: list[Draft], note: str) -> list[ListEntry]:
    """They are for one list, and have one expiry."""
    admin = admin_of(request)
    try:
        entries = await admin.redis.run(SiteLists(admin.registry, events.site.id).add_some, drafts)
    except InvalidEntry as error:
        raise malformed("request_cannot_be_parsed", str(error)) from None
    except NoRoom as error:
        raise Refusal(409, "lists_full", str(error)) from None
    admin.note_list_change()
    subjects: list[tuple[str, str]] = [(each.kind, each.value) for each in entries]
    if expires_at := drafts[0].expires_at:
        subjects.append(("change", f"until {datetime.fromtimestamp(expires_at // 1000, UTC):%Y-%m-%d %H:%M}"))
    record(request, drafts[0].list, subjects, note)
    return entries


async def remove_from_list(request: Request, events: SiteEvents, ids: list[str], note: str = "") -> bool:
    """Returns whether any was there."""
    admin = admin_of(request)
    lists = SiteLists(admin.registry, events.site.id)
    if not (entries := await admin.redis.run(lists.get, ids)):
        return False
    await admin.redis.run(lists.remove, ids)
    admin.note_list_change()
    for name in sorted({each.list for each in entries}):
        record(request, f"lift {name}", [(each.kind, each.value) for each in entries if each.list == name], note)
    return True


async def search_entries(request: Request, events: SiteEvents) -> Response:
    admin, search = admin_of(request), parameters(request, ListSearch)
    lists, after = SiteLists(admin.registry, events.site.id), search.pagination_key or ""
    try:
        found = await admin.scans.run(
            lists.find, search.list, search.kind, search.value, after=after, limit=search.limit + 1
        )
    except InvalidEntry as error:
        raise malformed("request_cannot_be_parsed", str(error)) from None
    page = found[: search.limit]
    return json_response(ListPage(page, page[-1].id if len(found) > len(page) else None))


async def delete_entry(request: Request, events: SiteEvents) -> Response:
    parameters(request, NoParameters)
    if not await remove_from_list(request, events, [request.path_params["id"]]):
        raise Refusal(404, "entry_not_found", "no list entry has this id")
    return Response()
