"""What every route of the admin port shares: the stores, the threads that may block on them, and the keys."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, ParamSpec, TypeVar

from starlette.requests import Request

from tracio._core.base.errors import Refusal, unavailable
from tracio.board import Board
from tracio.config.control import ApiKey, Control, Site
from tracio.config.registry import Registry
from tracio.events.backends.database import Database
from tracio.events.ingest.writer import Writer
from tracio.events.query.scope import SiteEvents
from tracio.journal.erasures import ErasureLog

P = ParamSpec("P")
T = TypeVar("T")


class Lane:
    """A fixed number of threads, each with its own connection, behind a bounded queue."""

    def __init__(self, name: str, threads: int, max_waiting: int, timeout_s: float) -> None:
        self._pool = ThreadPoolExecutor(threads, name)
        self._room = max_waiting
        self._timeout_s = timeout_s

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        if not self._room:
            raise Refusal(429, "too_many_requests", "too many queries are waiting", {"Retry-After": 1})
        self._room -= 1
        try:
            return await asyncio.wait_for(
                asyncio.wrap_future(self._pool.submit(work, *args, **kwargs)), self._timeout_s
            )
        except TimeoutError:
            raise unavailable("the store did not answer in time") from None
        finally:
            self._room += 1

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class Access(NamedTuple):
    site: Site
    key: ApiKey


class Office:
    def __init__(self, registry: Registry, database: Database, writer: Writer, board: Board) -> None:
        self.registry = registry
        self.database = database
        self.writer = writer
        self.board = board
        self.erasures = ErasureLog(registry.settings.directory)
        # Apart, so that neither a heavy search nor a stalled Redis node delays the look-up of an event.
        self.lookups = Lane("lookup", threads=4, max_waiting=512, timeout_s=8)
        self.scans = Lane("scan", threads=2, max_waiting=64, timeout_s=25)
        self.redis = Lane("profiles", threads=2, max_waiting=64, timeout_s=25)
        self._indexed: Control | None = None
        self._by_digest: dict[bytes, Access] = {}

    def events(self, site: Site) -> SiteEvents:
        return SiteEvents(self.database, self.erasures, site)

    def access(self, secret_key: str) -> Access | None:
        control = self.registry.vault.current()
        if control is not self._indexed:
            self._by_digest = {key.digest: Access(site, key) for site in control.sites for key in site.api_keys}
            self._indexed = control
        found = self._by_digest.get(ApiKey.digest_of(secret_key.strip()))
        return found if found and found.key.is_live else None

    def close(self) -> None:
        for lane in (self.lookups, self.scans, self.redis):
            lane.close()


def office_of(request: Request) -> Office:
    office: Office = request.app.state.office
    return office
