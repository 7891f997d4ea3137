"""Erasing visitors and accounts, for the API and the dashboard, and saying first what would go."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from tracio._core.base.errors import Refusal, unavailable
from tracio.base.clock import now_ms
from tracio.base.disk import make_room_to_erase
from tracio.control.document import PRIVATE_URL
from tracio.control.nodes import FAILURES
from tracio.decisions import pair_table
from tracio.decisions.graph.links import Links
from tracio.decisions.keys import account_digest
from tracio.decisions.lists.store import SiteLists
from tracio.decisions.pair_changes import number_of
from tracio.events.query.accounts import FoundAccount, find_accounts, visitors_of
from tracio.events.query.scope import LOOKUP, SCAN, SiteEvents
from tracio.events.query.stored import NO_VISITOR
from tracio.privacy.counters import erase_counts
from tracio.privacy.entries import PERSONAL_KINDS, of_accounts
from tracio.privacy.profiles import (
    TOMBSTONE_S,
    erase_pairs,
    erase_profile,
    erase_recent,
    erase_verdicts,
    paired_visitors,
)
from tracio.processes.admin.arrival import written
from tracio.processes.admin.inputs import bad
from tracio.processes.admin.shapes import Footprint
from tracio.processes.admin.state import Admin
from tracio.stores.clickhouse.schema.catalog import DatabaseError
from tracio.stores.journal.erasures import Erasure
from tracio.stores.journal.store import JournalUnavailable
from tracio.stores.journal.stream import announce
from tracio.stores.redis.leases import hosts_behind

log = logging.getLogger(__name__)

MAX_VISITORS_PER_ERASURE = 1_000
MAX_ERASED_VERDICTS = 10_000  # any more expire with their events
WRITER_WAIT_S = 8
PROFILES_WAIT_S = 10
ACCOUNTS_PER_TURN = 50  # of a thread that other requests need too
HOSTS_WAIT_S = 3  # a host that takes longer has probably died, and reads the journal before it serves again
HOSTS_POLL_S = 0.03


async def are_all_written(admin: Admin) -> bool:
    """It waits longer than a read would. An erasure goes on either way, so that it works on a full disk."""
    until_ms, deadline = now_ms(), time.monotonic() + WRITER_WAIT_S
    while not admin.writer.is_failing and time.monotonic() < deadline:
        if await written(admin, until_ms):
            return True
    return False


async def others_follow(admin: Admin, positions: dict[str, int]) -> None:
    """Until every host has read the journal up to the positions that `announce` gave."""
    if PRIVATE_URL in admin.registry.vault.current().nodes.values():  # there is no other
        return
    deadline = time.monotonic() + HOSTS_WAIT_S
    while await admin.redis.run(hosts_behind, admin.registry, positions) and time.monotonic() < deadline:
        await asyncio.sleep(HOSTS_POLL_S)


async def visitors_with(admin: Admin, events: SiteEvents, linked_ids: list[str]) -> list[str]:
    """All that have an event, a decision or a pair with one of them."""
    if not linked_ids:
        return []
    waiting = {} if await are_all_written(admin) else await admin.redis.run(_waiting, admin, events, linked_ids)
    stored = await admin.scans.run(visitors_of, events, linked_ids, MAX_VISITORS_PER_ERASURE + 1)
    found = {linked_id: {*own, *waiting.get(linked_id, ())} for linked_id, own in stored.items()}
    names = {number_of(events.site, each): each for each in linked_ids}
    for tie in await admin.scans.run(pair_table.ties_of, events, list(names)):  # pairs outlast their events
        if tie.paired_at and tie.visitor_id != NO_VISITOR:
            found.setdefault(names[tie.account], set()).add(tie.visitor_id)
    if any(len(own) > MAX_VISITORS_PER_ERASURE for own in found.values()):
        raise bad(
            "linked_id", f"has over {MAX_VISITORS_PER_ERASURE} visitors, so it is no one person's; erase each by ID"
        )
    return sorted({visitor_id for own in found.values() for visitor_id in own})


def _waiting(admin: Admin, events: SiteEvents, linked_ids: list[str]) -> dict[str, set[str]]:
    """Each account's visitors that ClickHouse may lack: by its events in the spool, and its pairs in Redis."""
    nodes, control = admin.registry.nodes, admin.registry.vault.current()
    traces = admin.newest.unwritten_of(events.site.id, linked_ids)
    if traces is None:
        raise unavailable("too many events still wait for the store to find this account's visitors")
    try:
        found = {
            name: paired_visitors(nodes, control, events.site.id, account_digest(events.site, name))
            for name in linked_ids
        }
    except FAILURES:
        raise unavailable("no store that is up to date can tell this account's visitors") from None
    for trace in traces:
        found[trace.linked_id].add(trace.visitor_id)
    return found


def footprint_of(admin: Admin, events: SiteEvents, visitor_ids: list[str], linked_ids: list[str]) -> Footprint:
    """What goes if these visitors and accounts are erased. This blocks."""
    nodes = [*(("visitor", each) for each in visitor_ids), *(("account", each) for each in linked_ids)]
    source = Links(events, claimed=True, attempted=True)
    links = {*source.of("visitor", visitor_ids), *source.of("account", linked_ids)}
    going = set(visitor_ids)
    counts = Counter[str]()
    for row in events.query("footprint", SCAN, visitor_ids=visitor_ids, accounts=linked_ids):
        counts[row["what"]] += row["total"]
    lists = SiteLists(admin.registry, events.site.id)
    entries = lists.holding(nodes) + of_accounts(events, lists, linked_ids)
    return Footprint(
        visitor_ids=visitor_ids,
        linked_ids=sorted({*linked_ids, *(link.linked_id for link in links)}),
        events=counts["events"] + sum(link.events for link in links if link.visitor_id not in going),
        decisions=counts["decisions"],
        pairs=sum(link.is_confirmed for link in links),
        block_entries=[each for each in entries if each.list == "block"],
    )


async def erase_visitors(admin: Admin, events: SiteEvents, visitor_ids: list[str]) -> None:
    if not visitor_ids:
        return
    nodes, control, site_id = admin.registry.nodes, admin.registry.vault.current(), events.site.id
    recent = await _recent_events(admin, events, visitor_ids)
    positions = await admin.redis.run(_record, admin, site_id, visitor_ids)
    with suppress(*FAILURES):  # no decision reads them any more, and they expire with their events
        await admin.redis.run(erase_verdicts, nodes, control, site_id, recent)
    await others_follow(admin, positions)


async def _recent_events(admin: Admin, events: SiteEvents, visitor_ids: list[str]) -> list[tuple[str, int, int]]:
    """Those that may have a verdict in Redis. None if ClickHouse cannot tell: an erasure goes on without it."""
    end = now_ms()
    span = {"start": end - 2 * TOMBSTONE_S * 1000, "end": end, "limit": MAX_ERASED_VERDICTS}
    query = partial(events.query, "recent_events", LOOKUP, visitor_ids=visitor_ids, **span)
    with suppress(DatabaseError, Refusal):
        if await admin.await_hosts(end):
            rows = await admin.lookups.run(query)
            return [(row["visitor_id"], row["timestamp"], row["suffix"]) for row in rows]
    return []


async def withdraw_personal_trust(admin: Admin, events: SiteEvents, linked_ids: list[str]) -> None:
    """From the accounts' mailboxes and facts. It comes first, since only the accounts' decisions lead to those."""
    lists = SiteLists(admin.registry, events.site.id)

    def run() -> None:
        if any(lists.find("trust", kind, limit=1) for kind in PERSONAL_KINDS):
            lists.remove(each.id for each in of_accounts(events.anew(), lists, linked_ids) if each.list == "trust")

    await admin.scans.run(run)


async def erase_accounts(admin: Admin, events: SiteEvents, linked_ids: list[str]) -> None:
    """Their events, decisions and pairs. The visitors stay."""
    if not linked_ids:
        return
    until_ms = now_ms()
    is_whole = await are_all_written(admin) and await admin.await_hosts(until_ms)
    unwritten = () if is_whole else await admin.redis.run(admin.newest.unwritten_of, events.site.id, linked_ids)
    await withdraw_personal_trust(admin, events, linked_ids)
    digests = {each: account_digest(events.site, each) for each in linked_ids}
    found = await admin.scans.run(
        find_accounts, events.anew(), digests, until_ms, MAX_VISITORS_PER_ERASURE, unwritten or (), is_whole
    )
    positions = await admin.redis.run(_record_accounts, admin, events.site.id, linked_ids, found)
    admin.note_list_change()
    with suppress(*FAILURES, DatabaseError):  # the purger removes the pairs and counts, and the rest soon expires
        for start in range(0, len(found), ACCOUNTS_PER_TURN):
            await admin.redis.run(_erase_from_redis, admin, found[start : start + ACCOUNTS_PER_TURN])
        await admin.scans.run(erase_counts, admin.registry.nodes, admin.registry.vault.current(), events.anew())
    await others_follow(admin, positions)


def _record_accounts(admin: Admin, site_id: int, linked_ids: list[str], found: list[FoundAccount]) -> dict[str, int]:
    with _recording(admin):
        entries = admin.erasures.add_accounts(erasure for erasure, _ in found)
    positions = announce(admin.registry, entries)
    SiteLists(admin.registry, site_id).withdraw_trust("account", linked_ids)
    return positions


def _erase_from_redis(admin: Admin, found: list[FoundAccount]) -> None:
    nodes, control = admin.registry.nodes, admin.registry.vault.current()
    for erasure, by_visitor in found:
        erase_pairs(nodes, control, erasure.site_id, erasure.digest, erasure.erased_at)
        erase_recent(nodes, control, erasure.site_id, by_visitor)


@contextmanager
def _recording(admin: Admin) -> Iterator[None]:
    make_room_to_erase(admin.registry.settings.directory)
    try:
        yield
    except JournalUnavailable as error:
        log.error("cannot record an erasure", extra={"reason": str(error)})
        raise unavailable(
            "the erasure could not be recorded, as this host's disk is full or failing; send it again"
        ) from None
    admin.writer.wake()


def _record(admin: Admin, site_id: int, visitor_ids: list[str]) -> dict[str, int]:
    """Once it is in this host's log, an erasure is sure to be finished; the rest only makes that sooner."""
    erasures = [Erasure(site_id, visitor_id, now_ms()) for visitor_id in visitor_ids]
    with _recording(admin):
        entries = admin.erasures.add(erasures)
    positions = announce(admin.registry, entries)
    deadline = time.monotonic() + PROFILES_WAIT_S
    for visitor_id in visitor_ids:
        if try_erase_profile(admin, site_id, visitor_id) is None or time.monotonic() > deadline:
            break  # each try could take a timeout; the purger has the time
    with suppress(JournalUnavailable):  # an erased ID never comes back, so such an entry would trust nobody
        SiteLists(admin.registry, site_id).withdraw_trust("visitor", visitor_ids)
    log.info("erased visitors", extra={"site": site_id, "visitors": len(erasures)})
    return positions


def try_erase_profile(admin: Admin, site_id: int, visitor_id: str) -> bool | None:
    """Whether there was one; None if Redis could not tell."""
    try:
        return erase_profile(admin.registry.nodes, admin.registry.vault.current(), site_id, visitor_id)
    except FAILURES:
        return None
