"""How the dashboard changes the lists: it never weakens an entry, and it sees the entries that act together."""

from collections.abc import Iterable

from starlette.datastructures import QueryParams
from starlette.requests import Request

from tracio.base.clock import DAY_MS, now_ms
from tracio.decisions.graph.links import Links, names_of
from tracio.decisions.lists.entries import MAX_NOTE_LENGTH, Draft, ListEntry
from tracio.decisions.lists.store import SiteLists
from tracio.decisions.lists.values import ListName
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.api.lists import add_to_list
from tracio.processes.admin.inputs import bad
from tracio.processes.admin.state import admin_of

EVER = "ever"
DURATIONS = ("1", "7", "30", "90", "365", EVER)  # in days
DEFAULT_DURATIONS = {"block": EVER, "trust": "30"}


def expiry_of(form: QueryParams, list_name: ListName) -> int | None:
    if (days := form.get("days", DEFAULT_DURATIONS[list_name])) not in DURATIONS:
        raise bad("days", f"must be one of {', '.join(DURATIONS)}")
    return None if days == EVER else now_ms() + int(days) * DAY_MS


async def add_unless_weaker(request: Request, events: SiteEvents, drafts: list[Draft]) -> str:
    """The drafts are checked, and have the same terms. Returns what the next page should say was done."""
    admin, (first, *_) = admin_of(request), drafts
    lists, subjects = SiteLists(admin.registry, events.site.id), [(each.kind, each.value) for each in drafts]
    held = await admin.scans.run(lists.holding, subjects)
    existing = {(each.kind, each.value): each for each in held if each.list == first.list}
    changes = [change for each in drafts if (change := _merged(each, existing.get((each.kind, each.value))))]
    if changes:
        await add_to_list(request, events, changes, first.note)
    if first.list == "trust":
        blocks = await admin.scans.run(device_blocks, events, lists, subjects)
        if blocks or any(each.list == "block" for each in held):
            return "trusted_but_blocked"
    return first.list if changes else "kept"


def device_blocks(events: SiteEvents, lists: SiteLists, subjects: Iterable[tuple[str, str]]) -> list[ListEntry]:
    """The block entries of the accounts' own devices, which keep the accounts out too. This blocks."""
    devices = {link.ends[0] for link in Links(events).of("account", names_of(subjects, "account"))}
    return [each for each in lists.holding(devices) if each.list == "block"]


def _merged(draft: Draft, entry: ListEntry | None) -> Draft | None:
    """None if the entry lasts as long. A note that has no room beside the entry's is in the audit log alone."""
    if entry is None:
        return draft
    if entry.expires_at is None or (draft.expires_at and draft.expires_at <= entry.expires_at):
        return None
    note = "; ".join(dict.fromkeys(filter(None, (entry.note, draft.note))))
    return draft._replace(note=note if len(note) <= MAX_NOTE_LENGTH else entry.note)
