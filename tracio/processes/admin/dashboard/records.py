"""The pages of the block and trust lists, and of the audit log."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal
from tracio.decisions.lists.entries import ID, Draft, ListEntry
from tracio.decisions.lists.kinds import KINDS, ValueKind
from tracio.decisions.lists.store import SiteLists
from tracio.decisions.lists.values import InvalidEntry, ListName
from tracio.decisions.rules.changes import EARLIER_RULES
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.audit_log import Place, find_audit_entries
from tracio.processes.admin.dashboard.actions import done
from tracio.processes.admin.dashboard.downloads import download, fields, is_download
from tracio.processes.admin.dashboard.forms import asked, note_of
from tracio.processes.admin.dashboard.list_changes import add_unless_weaker, expiry_of
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.inputs import LinkedId, checked
from tracio.processes.admin.state import admin_of
from tracio.stores.clickhouse.schema.tables import AUDIT_LOG_DAYS

PAGE_ROWS = 50


class _Entries(msgspec.Struct):
    list: ListName | None = None
    value: LinkedId | None = None
    after: Annotated[str, Meta(pattern=f"^{ID.pattern}$")] = ""


class _NewEntry(msgspec.Struct):
    list: ListName
    kind: ValueKind
    value: str


class _AuditSearch(msgspec.Struct):
    subject: LinkedId = ""
    before: Annotated[str, Meta(pattern=r"^[0-9]{1,15}-[0-9]{1,10}$")] = ""


async def lists(request: Request, events: SiteEvents, problem: str = "") -> Response:
    admin, wanted = admin_of(request), asked(request, _Entries)
    store = SiteLists(admin.registry, events.site.id)
    if is_download(request):
        return await download(
            request, "lists", store.pages(wanted.list, None, wanted.value), fields(*ListEntry.__struct_fields__)
        )
    found = await admin.scans.run(store.find, wanted.list, None, wanted.value, after=wanted.after, limit=PAGE_ROWS + 1)
    following = found[PAGE_ROWS - 1].id if len(found) > PAGE_ROWS else None
    shown = {"entries": found[:PAGE_ROWS], "following": following, "kinds": KINDS, "problem": problem}
    return await page(request, "lists", 400 if problem else 200, typed=request.state.form if problem else {}, **shown)


async def add_entry(request: Request, events: SiteEvents) -> Response:
    form = request.state.form
    try:
        new = checked(((name, form.get(name, "")) for name in _NewEntry.__struct_fields__), _NewEntry)
        draft = Draft(new.list, new.kind, new.value, note_of(form), request.state.author, expiry_of(form, new.list))
        draft = draft.checked()
    except (InvalidEntry, Refusal) as error:
        return await lists(request, events, str(error))
    return done(request, await add_unless_weaker(request, events, [draft]))


async def audit_log(request: Request, events: SiteEvents) -> Response:
    admin, wanted = admin_of(request), asked(request, _AuditSearch)
    time, _, suffix = wanted.before.partition("-")

    def pages(before: Place | None = None) -> Iterator[list[Any]]:
        while found := find_audit_entries(events, wanted.subject, PAGE_ROWS, before):
            yield found
            before = Place(found[-1].time, found[-1].suffix)

    await caught_up(admin)
    if is_download(request):
        return await download(request, "audit log", pages(), fields("time", "author", "deed", "subjects", "note"))
    before = Place(int(time), int(suffix)) if time else None
    found = await admin.scans.run(find_audit_entries, events, wanted.subject, PAGE_ROWS + 1, before)
    older = f"{found[PAGE_ROWS - 1].time}-{found[PAGE_ROWS - 1].suffix}" if len(found) > PAGE_ROWS else None
    shown = {"audit_entries": found[:PAGE_ROWS], "older": older, "earlier_rules": EARLIER_RULES}
    return await page(request, "audit_log", 200, days=AUDIT_LOG_DAYS, **shown)
