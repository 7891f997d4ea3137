"""Makes accounts known: in the record, by way of this host's spool, and in Redis.

Only digests are stored. They wait in a temporary file until the last line has been read, so a bad file changes nothing.
"""

import asyncio
import os
import struct
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO

from tracio._core.base.errors import Refusal
from tracio._core.base.limits import REDIS_FULL_PERCENT
from tracio._core.decisions.pairs import make_known
from tracio._core.redis.rounds import owner_of
from tracio.base.directory_lock import running_server
from tracio.base.disk import Disk
from tracio.base.errors import OperatorError
from tracio.base.files import opened_descriptor
from tracio.base.shared_memory import SharedMemory
from tracio.control.document import PRIVATE_URL, Control, Site
from tracio.control.registry import Registry
from tracio.decisions.keys import KeysBySite, account_digest, mailbox_digest
from tracio.decisions.pair_table import known_row, now_us
from tracio.events.ingest.batch import Batch
from tracio.events.ingest.spool import Spool
from tracio.stores.clickhouse.schema.spooled import PAIR_ROWS
from tracio.stores.redis.server import private_memory_bytes

ACCOUNTS_PER_FILE = 20_000
ACCOUNTS_PER_ROUND = 200  # decisions get their turn between two rounds
DISK_BYTES_PER_ACCOUNT = 400  # in the spool, in ClickHouse, and in a private Redis's file
REDIS_BYTES_PER_DIGEST = 135
REDIS_PATIENCE_S = 30.0
RETRY_S = 0.2

_DIGESTS = struct.Struct("8s8s")
_NO_MAILBOX = bytes(8)

Digests = list[tuple[bytes, bytes]]


class AccountImport:
    def __init__(self, registry: Registry, site: Site) -> None:
        self._registry, self._site, self._directory = registry, site, registry.settings.directory
        self._file: IO[bytes] = tempfile.TemporaryFile(dir=self._directory)  # noqa: SIM115
        self.accounts = self.mailboxes = self.stored = 0

    def read(self, accounts: Iterable[tuple[str, str]]) -> None:
        for linked_id, mailbox in accounts:
            digest = mailbox_digest(self._site, mailbox) if mailbox else _NO_MAILBOX
            self._file.write(account_digest(self._site, linked_id) + digest)
            self.accounts += 1
            self.mailboxes += bool(mailbox)

    def store(self, progress: Callable[[int], object]) -> None:
        """Safe to repeat."""
        self._require_room()
        if not self._site.has_imports:
            self._registry.edit(lambda control: setattr(control.site(self._site.name), "has_imports", True))
        asyncio.run(self._store(spool := Spool(self._directory), progress))
        for name in spool.scan():
            with suppress(FileNotFoundError), opened_descriptor(spool.path / name) as descriptor:
                os.fsync(descriptor)

    def close(self) -> None:
        self._file.close()

    def _require_room(self) -> None:
        disk = Disk(self._directory)
        if (needed := self.accounts * DISK_BYTES_PER_ACCOUNT + disk.floor_bytes) > disk.free_bytes:
            raise OperatorError(f"this needs {needed >> 20:,} MB free in {self._directory}")
        needed = (self.accounts + self.mailboxes) * REDIS_BYTES_PER_DIGEST
        is_private = PRIVATE_URL in self._registry.vault.current().nodes.values()
        if is_private and needed * 100 > private_memory_bytes() * REDIS_FULL_PERCENT:
            raise OperatorError(f"this needs {needed >> 20:,} MB in Redis, and the built-in one has less; add memory")

    async def _store(self, spool: Spool, progress: Callable[[int], object]) -> None:
        shared = SharedMemory.create(0)
        shared.host.lease_until_ns = 2**62  # in its place, the control document is fetched for each file
        keys = KeysBySite(self._registry.vault, shared)
        connections = None
        try:
            for some in self._pages():
                spool.add(self._rows(some, version := now_us()))
                if self._has_redis(await asyncio.to_thread(self._registry.latest)):
                    connections = connections or asyncio.create_task(keys.keep_open())
                    for start in range(0, len(some), ACCOUNTS_PER_ROUND):
                        await self._write(keys, some[start : start + ACCOUNTS_PER_ROUND], version // 1000)
                self.stored += len(some)
                progress(len(some))
        finally:
            if connections:
                connections.cancel()
            await keys.close()

    def _pages(self) -> Iterator[Digests]:
        self._file.seek(0)
        blocks = iter(partial(self._file.read, ACCOUNTS_PER_FILE * _DIGESTS.size), b"")
        return (list(_DIGESTS.iter_unpack(block)) for block in blocks)

    def _rows(self, some: Digests, version: int) -> Batch:
        _, key, _, *terms = known_row(0, version)
        pack = partial(PAIR_ROWS.pack, self._site.id, *key, *terms)
        return Batch.of(
            [pack(int.from_bytes(account), int.from_bytes(mailbox)) for account, mailbox in some], PAIR_ROWS
        )

    def _has_redis(self, control: Control) -> bool:
        """One that starts with the server is restored from the record."""
        urls = control.nodes.values()
        return bool(running_server(self._directory) if PRIVATE_URL in urls else urls)

    async def _write(self, by_site: KeysBySite, some: Digests, timestamp: int) -> None:
        deadline = time.monotonic() + REDIS_PATIENCE_S
        while True:
            try:
                keys = await by_site.of(self._site.id)
                if not owner_of(keys.store, keys.mailboxes.of_digest(some[0][0])).has_room:  # a node at random
                    raise OperatorError("a Redis node is nearly full; give it more memory")
                round = keys.round()
                for account, mailbox in some:
                    make_known(keys, round, account, timestamp, b"" if mailbox == _NO_MAILBOX else mailbox)
                await round
                return
            except Refusal:
                if time.monotonic() > deadline:
                    raise OperatorError("Redis does not take the accounts; `tracio doctor` says why") from None
                await asyncio.sleep(RETRY_S)
