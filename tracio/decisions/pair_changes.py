"""What backends, analysts and splits do to pairs and trust: in the record first, and then in Redis."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress

from tracio._core.base.errors import Refusal, unavailable
from tracio.base.clock import now_ms
from tracio.base.fatal import start_critical
from tracio.base.logs import Throttle
from tracio.control.document import Site
from tracio.control.vault import Vault
from tracio.decisions import history, pair_table
from tracio.decisions.keys import KeysBySite, account_digest
from tracio.decisions.pair_table import Row, Tie, known_row, label_row, now_us
from tracio.decisions.restore import FAULTS, Record, Restorer
from tracio.decisions.splits import Split, dequeue, queued_splits
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import NO_VISITOR, Key, Stored
from tracio.stores.clickhouse.schema.spooled import PairState

log = logging.getLogger(__name__)

SPLITS_POLL_S = 5.0


def number_of(site: Site, linked_id: str) -> int:
    return int.from_bytes(account_digest(site, linked_id))


class PairChanges:
    """Each is safe to repeat, and raises one of FAULTS."""

    def __init__(self, keys: KeysBySite, vault: Vault, record: Record, restorer: Restorer) -> None:
        self._keys = keys
        self._vault = vault
        self._record = record
        self._restorer = restorer
        self._moving: dict[bytes, asyncio.Task[None]] = {}
        self._log_throttle = Throttle()

    async def confirm(self, events: SiteEvents, event: Stored, linked_id: str, replaced: Collection[str] = ()) -> None:
        """Pairs and trusts the event's visitor and storage, in place of the accounts that it had confirmed."""
        site, version = events.site, max(now_us(), event.version + 1)
        states = dict.fromkeys(replaced, PairState.RETRACTED) | {linked_id: PairState.TRUSTED}
        rows = [Row(number_of(site, name), event.key, event.lineage, s, version) for name, s in states.items() if name]
        await self._add(events, rows + ([await self._known_row(events, event.key, linked_id)] if linked_id else []))

    async def make_known(self, events: SiteEvents, decided: Key, linked_id: str) -> None:
        await self._add(events, [await self._known_row(events, decided, linked_id)])

    async def label(self, events: SiteEvents, linked_id: str, is_fraud: bool) -> None:
        await self._add(events, [label_row(number_of(events.site, linked_id), now_us(), is_fraud)])

    async def ties_of(self, events: SiteEvents, linked_id: str) -> list[Tie]:
        """Those that hold."""
        await self._await_record()
        ties = await self._record.run(pair_table.ties_of, events, [number_of(events.site, linked_id)])
        return [tie for tie in ties if tie.paired_at and tie.visitor_id != NO_VISITOR]

    async def retract(self, events: SiteEvents, linked_id: str, going: Collection[Tie], ties: Collection[Tie]) -> None:
        """Some of the account's ties."""
        began_ms = now_ms()
        for tie in going:
            chosen = {"account": tie.account, "visitor_id": tie.visitor_id, "storage": tie.storage}
            await self._record.run(lambda chosen=chosen: pair_table.retract(events, **chosen))
        for visitor_id in {tie.visitor_id for tie in going} - {tie.visitor_id for tie in ties if tie not in going}:
            await self._record.run(history.undo_links, events, visitor_id, linked_id)
        await self._restorer.follow(events, [number_of(events.site, linked_id)], began_ms)

    async def copy_storage(self, site: Site, split: Split) -> list[int]:
        """Gives the new visitor the storage's pairs, and returns their accounts."""
        await self._await_record()
        events = self._record.events(site)
        if await self._record.run(events.erased, split[:2]):
            return []
        accounts = await self._record.run(
            pair_table.copy_storage, events, split.former_id, split.storage, split.visitor_id
        )
        await self._restorer.copy_accounts(events, accounts)
        return list(accounts)

    async def move_storage(self, site: Site, split: Split) -> None:
        began_ms = now_ms()
        if accounts := await self.copy_storage(site, split):
            events = self._record.events(site)
            await self._record.run(pair_table.release_storage, events, split.former_id, split.storage)
            await self._restorer.follow(events, accounts, began_ms)

    async def settle_splits(self, site: Site, visitor_id: str = "") -> None:
        """The queued ones that name the visitor, or else the oldest."""
        keys = await self._keys.of(site.id)
        for member, split in (await queued_splits(keys, is_newest_first=bool(visitor_id))).items():
            if not visitor_id or visitor_id in split:
                if member not in self._moving:
                    self._moving[member] = start_critical(self._try_to_move(site, member, split))
                await asyncio.shield(self._moving[member])

    async def follow_splits(self) -> None:
        while True:
            await asyncio.sleep(SPLITS_POLL_S)
            for site in self._vault.current().sites:
                with suppress(Refusal):  # they wait in Redis
                    await self.settle_splits(site)

    async def _try_to_move(self, site: Site, member: bytes, split: Split) -> None:
        try:
            await self.move_storage(site, split)
            await dequeue(await self._keys.of(site.id), member)
        except FAULTS as error:
            if self._log_throttle.is_due():
                facts = {"site": site.id, "reason": str(error)}
                log.warning("cannot move the pairs of a split visitor yet; will retry", extra=facts)
        finally:
            del self._moving[member]

    async def _known_row(self, events: SiteEvents, decided: Key, linked_id: str) -> Row:
        """With the mailbox that the decision gave."""
        account = number_of(events.site, linked_id)
        return known_row(account, now_us(), await self._record.run(pair_table.mailbox_of, events, decided, account))

    async def _add(self, events: SiteEvents, rows: list[Row]) -> None:
        began_ms = now_ms()
        await self._restorer.prepare()
        await self._record.run(pair_table.add, events, rows)
        await self._restorer.follow(events, {row.account for row in rows}, began_ms)

    async def _await_record(self) -> None:
        if not await self._record.await_hosts(now_ms()):
            raise unavailable("decisions still wait for the event store")
        await self._restorer.prepare()
