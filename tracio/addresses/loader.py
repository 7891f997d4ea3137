"""A worker's copy of the host's address data, kept in step with the files."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tracio._core.risk.addresses import AddressData
from tracio._core.risk.bots import Crawler, KnownBots
from tracio._core.risk.networks import Networks
from tracio._core.risk.ranges import Ranges
from tracio.addresses import store
from tracio.addresses.keys import AgentKey
from tracio.addresses.kinds import CRAWLERS, KINDS, LOCATION, SIGNED_AGENTS, DataKind
from tracio.addresses.signatures import SignedAgents
from tracio.addresses.zones import load_zones
from tracio.base.errors import OperatorError
from tracio.base.files import version_of
from tracio.base.logs import ThrottledLog

log = logging.getLogger(__name__)

FOLLOW_S = 0.5

Use = Callable[[AddressData, KnownBots], None]
_zones = cache(load_zones)


class _Loaded(NamedTuple):
    content: Any
    inode: int


class Loader:
    def __init__(self, directory: Path, public_urls: Iterable[str], use: Use) -> None:
        self._directory, self._public_urls, self._use = directory, tuple(public_urls), use
        self._paths = {kind: store.path_of(directory, kind) for kind in KINDS.values()}
        self._versions: dict[DataKind, tuple[int, int] | None] = dict.fromkeys(self._paths)
        self._loaded: dict[DataKind, _Loaded] = {}
        self._throttled_log = ThrottledLog(log)

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(FOLLOW_S)
            await self.catch_up()

    async def catch_up(self) -> None:
        for kind, path in self._paths.items():
            try:
                if (version := version_of(path)) != self._versions[kind]:
                    await self._renew(kind, version)
                    self._versions[kind] = version
            except (OSError, MemoryError) as error:
                self._throttled_log.error(
                    f"cannot read the {kind.name} data, and will try again", extra={"reason": repr(error)}
                )

    async def _renew(self, kind: DataKind, version: tuple[int, int] | None) -> None:
        """In a thread, since checking a large file takes a good part of a second."""
        old = self._loaded.get(kind)
        try:
            new = await asyncio.to_thread(self._load, kind) if version else None
        except OperatorError as error:
            # What came from an MMDB file is mapped, not copied, so a write into it spoils the old data too.
            is_spoilt = old and version and kind.form == "mmdb" and old.inode == version[0]
            outcome = "the old data stays in use" if old and not is_spoilt else "new events lack what it would show"
            log.error(f"{error}; {outcome}. `tracio ipdata status` has the remedy")
            if not is_spoilt:
                return
            new = None
        self._loaded.pop(kind, None)
        if new:
            self._loaded[kind] = new
        self._use(*self._checks())
        if old and kind.form == "mmdb":
            await asyncio.to_thread(old.content.close)

    def _load(self, kind: DataKind) -> _Loaded:
        content: object
        with store.opened(self._directory, kind) as stored:
            if kind.form == "mmdb":
                content = Networks(stored.file.fileno(), stored.size)
            elif kind.form == "ranges":
                content = Ranges(stored.data())
            else:
                content = SignedAgents(msgspec.json.decode(stored.data(), type=list[AgentKey]), self._public_urls)
            if kind is LOCATION:
                _zones()
            return _Loaded(content, os.fstat(stored.file.fileno()).st_ino)

    def _checks(self) -> tuple[AddressData, KnownBots]:
        contents = {kind.name: loaded.content for kind, loaded in self._loaded.items()}
        crawlers = [Crawler(*names, contents.pop(kind)) for kind, names in CRAWLERS.items() if kind in contents]
        bots = KnownBots(crawlers, contents.pop(SIGNED_AGENTS.name, None))
        return AddressData(**contents, zones=_zones() if LOCATION in self._loaded else None), bots
