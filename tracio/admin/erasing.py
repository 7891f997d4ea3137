"""Erasing visitors and accounts, for the API and the dashboard, and saying first what would go."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tracio._core.base.errors import unavailable
from tracio.admin.arrival import written
from tracio.admin.inputs import bad
from tracio.admin.office import Office
from tracio.admin.shapes import Footprint
from tracio.clock import now_ms
from tracio.config.control import PRIVATE_URL
from tracio.config.disk import make_room_to_erase
from tracio.config.nodes import FAILURES
from tracio.connections.links import links_of
from tracio.decisions.books import account_digest
from tracio.decisions.history import visitors_naming
from tracio.decisions.refill import SHARED_LAG_MS
from tracio.events.query.scope import MAX_HIDDEN_EVENTS, SCAN, SiteEvents
from tracio.events.query.search import visitors_of
from tracio.journal.erasures import AccountErasure, Erasure
from tracio.journal.store import JournalUnavailable
from tracio.journal.stream import announce
from tracio.lists.store import SiteLists
from tracio.profiles.erasure import erase_pairs, erase_profile, erase_recent
from tracio.profiles.leases import hosts_behind

log = logging.getLogger(__name__)

MAX_VISITORS_PER_ERASURE = 1_000
WRITER_WAIT_S = 8
HOSTS_WAIT_S = 3  # a host that takes longer has probably died, and reads the journal before it serves again
HOSTS_POLL_S = 0.03

_ByVisitor = dict[str, list[tuple[int, int]]]
_Account = tuple[AccountErasure, _ByVisitor]


async def require_all_written(office: Office) -> None:
    """It waits longer than a read would, since a busy store is no reason to refuse a person's request."""
    until_ms, deadline = now_ms(), time.monotonic() + WRITER_WAIT_S
    while not await written(office, until_ms):
        if office.writer.is_failing or time.monotonic() > deadline:
            raise unavailable("events still wait for the store, so the answer would be incomplete")


async def others_follow(office: Office, positions: dict[str, int]) -> None:
    """Until every host has read the journal up to the positions that `announce` gave."""
    if PRIVATE_URL in office.registry.vault.current().nodes.values():  # there is no other
        return
    deadline = time.monotonic() + HOSTS_WAIT_S
    while await office.redis.run(hosts_behind, office.registry, positions) and time.monotonic() < deadline:
        await asyncio.sleep(HOSTS_POLL_S)


async def visitors_with(office: Office, events: SiteEvents, linked_id: str) -> list[str]:
    """All that have an event, a decision or a pair with it."""
    linked = await office.scans.run(visitors_of, events, linked_id, MAX_VISITORS_PER_ERASURE + 1)
    decided = await office.scans.run(visitors_naming, events, linked_id, MAX_VISITORS_PER_ERASURE + 1)
    visitor_ids = list(dict.fromkeys([*linked, *decided]))
    if len(visitor_ids) > MAX_VISITORS_PER_ERASURE:
        raise bad(
            "linked_id", f"has over {MAX_VISITORS_PER_ERASURE} visitors, so it is no one person's; erase each by ID"
        )
    return visitor_ids


def footprint_of(office: Office, events: SiteEvents, visitor_ids: list[str], linked_ids: list[str]) -> Footprint:
    """What goes if these visitors and accounts are erased. This blocks."""
    nodes = [*(("visitor", each) for each in visitor_ids), *(("account", each) for each in linked_ids)]
    links = {
        *links_of(events, "visitor", visitor_ids, claimed=True),
        *links_of(events, "account", linked_ids, claimed=True),
    }
    going = set(visitor_ids)
    counts = Counter[str]()
    for row in events.query("footprint", SCAN, visitor_ids=visitor_ids, accounts=linked_ids):
        counts[row["what"]] += row["total"]
    return Footprint(
        visitor_ids=visitor_ids,
        linked_ids=sorted({*linked_ids, *(link.linked_id for link in links)}),
        events=counts["events"] + sum(link.events for link in links if link.visitor_id not in going),
        decisions=counts["decisions"],
        pairs=sum(link.is_confirmed for link in links),
        block_entries=[
            each for each in SiteLists(office.registry, events.site.id).holding(nodes) if each.list == "block"
        ],
    )


async def erase_visitors(office: Office, site_id: int, visitor_ids: list[str]) -> None:
    if visitor_ids:
        await others_follow(office, await office.redis.run(_record, office, site_id, visitor_ids))


async def erase_accounts(office: Office, events: SiteEvents, linked_ids: list[str]) -> None:
    """Their events, decisions and pairs. The visitors stay."""
    if not linked_ids:
        return
    until_ms = now_ms()
    await asyncio.sleep(SHARED_LAG_MS / 1000 * office.database.is_shared)
    await require_all_written(office)
    found = [await office.scans.run(_find_account, events.anew(), each, until_ms) for each in linked_ids]
    positions = await office.redis.run(_record_accounts, office, events.site.id, linked_ids, found)
    office.lists.refresh()
    await others_follow(office, positions)


def _find_account(events: SiteEvents, linked_id: str, until_ms: int) -> _Account:
    rows = events.query("account_events", SCAN, linked_id=linked_id, until=until_ms, limit=MAX_HIDDEN_EVENTS)
    (hashed,) = events.query("name_hash", SCAN, linked_id=linked_id)
    marks = tuple((row["timestamp"], row["suffix"]) for row in rows)
    erasure = AccountErasure(events.site.id, hashed["hash"], account_digest(events.site, linked_id), until_ms, marks)
    by_visitor: _ByVisitor = {each: [] for each in visitors_naming(events, linked_id, MAX_VISITORS_PER_ERASURE)}
    for row, mark in zip(rows, marks, strict=True):
        by_visitor.setdefault(row["visitor_id"], []).append(mark)
    return erasure, by_visitor


def _record_accounts(office: Office, site_id: int, linked_ids: list[str], found: list[_Account]) -> dict[str, int]:
    nodes, control = office.registry.nodes, office.registry.vault.current()
    with _recording(office):
        entries = office.erasures.add_accounts(erasure for erasure, _ in found)
    positions = announce(office.registry, entries)
    with suppress(*FAILURES):  # the purger removes the pairs, and the rest expires within a day
        for erasure, by_visitor in found:
            erase_pairs(nodes, control, site_id, erasure.digest, erasure.erased_at)
            erase_recent(nodes, control, site_id, erasure.digest, by_visitor)
    SiteLists(office.registry, site_id).withdraw_trust("account", linked_ids)
    return positions


@contextmanager
def _recording(office: Office) -> Iterator[None]:
    make_room_to_erase(office.registry.settings.directory)
    try:
        yield
    except JournalUnavailable as error:
        log.error("cannot record an erasure", extra={"reason": str(error)})
        raise unavailable(
            "the erasure could not be recorded, as this host's disk is full or failing; send it again"
        ) from None
    office.writer.hurry()


def _record(office: Office, site_id: int, visitor_ids: list[str]) -> dict[str, int]:
    """Once it is in this host's log, an erasure is sure to be finished; the rest only makes that sooner."""
    erasures = [Erasure(site_id, visitor_id, now_ms()) for visitor_id in visitor_ids]
    with _recording(office):
        entries = office.erasures.add(erasures)
    positions = announce(office.registry, entries)
    for visitor_id in visitor_ids:
        if try_erase_profile(office, site_id, visitor_id) is None:
            break  # each try could take a timeout; the purger has the time
    with suppress(JournalUnavailable):  # an erased ID never comes back, so such an entry would trust nobody
        SiteLists(office.registry, site_id).withdraw_trust("visitor", visitor_ids)
    log.info("erased visitors", extra={"site": site_id, "visitors": len(erasures)})
    return positions


def try_erase_profile(office: Office, site_id: int, visitor_id: str) -> bool | None:
    """Whether there was one; None if Redis could not tell."""
    try:
        return erase_profile(office.registry.nodes, office.registry.vault.current(), site_id, visitor_id)
    except FAILURES:
        return None
