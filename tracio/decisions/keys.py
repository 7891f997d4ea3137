"""Where a site's decisions keep their state in Redis, and under which names."""

import asyncio
import time
import zlib
from collections.abc import Callable
from functools import cached_property, partial
from hashlib import blake2b

from tracio._core.base.errors import unavailable
from tracio._core.base.limits import REDIS_TICK_MS
from tracio._core.base.meters import CELLS, Meters
from tracio._core.base.outbox import Outbox
from tracio._core.decisions.counters import Counters
from tracio._core.events.event_id import EventIds
from tracio._core.redis.commands import Store
from tracio._core.redis.keys import Keys
from tracio._core.redis.kinds import KeyKind
from tracio._core.redis.rounds import Round
from tracio.base.clock import DAY_MS
from tracio.base.shared_memory import SharedMemory
from tracio.control.document import Control, Site
from tracio.control.vault import Vault
from tracio.decisions.markers import Markers
from tracio.decisions.rule_time import RuleTime
from tracio.decisions.rules import RuleSet, rules_of
from tracio.stores.redis.connections import RedisNode
from tracio.stores.redis.sites import SiteStores

FOLLOW_S = 0.5  # without requests, which follow the control document themselves


def _hasher_of(site: Site) -> blake2b:
    return blake2b(key=site.hash_key, person=b"decisions", digest_size=8)


def _digest(site: Site, subject: str) -> bytes:
    hasher = _hasher_of(site)
    hasher.update(subject.encode())
    return hasher.digest()


def account_digest(site: Site, linked_id: str) -> bytes:
    """An account's name in Redis, and in the table of pairs."""
    return _digest(site, "account " + linked_id)


def mailbox_digest(site: Site, normalized: str) -> bytes:
    return _digest(site, "mailbox " + normalized)


class SiteKeys:
    """One site's, under one control document."""

    def __init__(self, control: Control, site: Site, store: Store, nodes: Callable[[], list[RedisNode]]) -> None:
        self.site = site
        self.store = store
        self.ids = EventIds(site.hash_key)
        self.pair_ms = site.pair_days * DAY_MS
        self.has_labels = False  # until a decision finds that it has
        self.was_whole = False  # whether its markers were in order when a decision last read them
        self.rule_time, self.counter_time = RuleTime(), RuleTime()
        self.round = partial(Round, store)
        self.profiles = Keys(KeyKind.PROFILE, site.id)
        self.relations = Keys(KeyKind.RELATIONS, site.id)
        self.splits = Keys(KeyKind.SPLITS, site.id)
        self.uses = Keys(KeyKind.USES, site.id)
        self.accounts = Keys(KeyKind.ACCOUNTS, site.id)
        self.devices = Keys(KeyKind.DEVICES, site.id)
        self.trust = Keys(KeyKind.TRUST, site.id)
        self.mailboxes = Keys(KeyKind.MAILBOX, site.id)
        self.labels = Keys(KeyKind.LABELS, site.id).of_digest(b"")
        self._hasher = _hasher_of(site)
        self._ring, self._nodes = control.rings_of(site.id)[0], nodes

    @cached_property
    def rules(self) -> RuleSet:
        return rules_of(self.site)

    @cached_property
    def counters(self) -> Counters:
        return Counters(self.site, self.rules)

    @cached_property
    def markers(self) -> Markers:
        # What was restored under another ring or lifetime may lack something.
        edition = zlib.crc32(repr((sorted(self._ring.items()), self.site.pair_days)).encode())
        return Markers(self.site.id, self.store, self._nodes, edition, self.counters.names)

    def digest(self, subject: bytes) -> bytes:
        """Keyed, so that Redis alone names no account or address."""
        hasher = self._hasher.copy()
        hasher.update(subject)
        return hasher.digest()

    def account(self, linked_id: str | None) -> bytes:
        """As `account_digest`, or empty."""
        return self.digest(b"account " + linked_id.encode()) if linked_id else b""

    def mailbox(self, normalized: str) -> bytes:
        return self.digest(b"mailbox " + normalized.encode())


class KeysBySite:
    """Every site's keys, over this process's own connections. Make it on the event loop.

    Each request follows the control document at once, which is sooner than the workers on whose word a ring changes.
    """

    def __init__(self, vault: Vault, shared: SharedMemory) -> None:
        self._vault = vault
        self._shared = shared
        meters = Meters(memoryview(bytearray(8 * CELLS)).cast("q"))
        self.outbox = Outbox(asyncio.get_running_loop())
        self._stores = SiteStores(vault.directory, self.outbox, meters)
        self._control: Control | None = None
        self._assigned: dict[int, tuple[Site, Store]] = {}
        self._keys: dict[int, SiteKeys] = {}

    def ready(self, site_id: int, control: Control) -> SiteKeys | None:
        """What `of` would give, if that takes no work."""
        is_current = control is self._control and time.monotonic_ns() <= self._shared.host.lease_until_ns
        return self._keys.get(site_id) if is_current else None

    async def of(self, site_id: int, control: Control | None = None) -> SiteKeys:
        """Give the control document if you have just read it."""
        if control is None or control is not self._control:
            control = await self._follow()
        if time.monotonic_ns() > self._shared.host.lease_until_ns or site_id not in self._assigned:
            raise unavailable("this host has lost touch with the profile store")
        if (keys := self._keys.get(site_id)) is None:
            keys = self._keys[site_id] = SiteKeys(control, *self._assigned[site_id], lambda: self._stores.nodes)
        return keys

    async def keep_open(self) -> None:
        settled = None
        async with asyncio.TaskGroup() as group:
            group.create_task(self._tick())
            while True:
                if (control := await self._follow()) is not settled:
                    await self._stores.settle(settled := control)
                await asyncio.sleep(FOLLOW_S)

    async def close(self) -> None:
        await self._stores.close()

    async def _tick(self) -> None:
        while True:
            for node in self._stores.nodes:
                node.connection.tick()
            await asyncio.sleep(REDIS_TICK_MS / 1000)

    async def _follow(self) -> Control:
        while (control := self._vault.current()) is not self._control:
            if self._stores.reaches(control):
                stores = self._stores.assign(control)
                self._assigned = {site.id: (site, stores[site.id]) for site in control.sites}
                self._control, self._keys = control, {}
            else:
                await self._stores.connect(control)
        return control
