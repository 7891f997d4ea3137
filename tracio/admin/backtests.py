"""Hands recorded decisions to `tracio rules test`, on a socket that only the data directory's owner can reach."""

import asyncio
from contextlib import closing, suppress

import msgspec

from tracio._core.base.errors import Refusal
from tracio._core.base.limits import REQUEST_TIMEOUT_S
from tracio.admin.arrival import written
from tracio.admin.office import Office
from tracio.clock import now_ms
from tracio.decisions.backtest import office_socket
from tracio.decisions.history import Row, Search, all_decisions
from tracio.errors import OperatorError
from tracio.schema.catalog import DatabaseError


async def serve_backtests(office: Office) -> asyncio.Server:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError):
            site_id, start_ms = map(int, (await asyncio.wait_for(reader.readline(), REQUEST_TIMEOUT_S)).split())
            try:
                await _send(office, site_id, start_ms, writer)
            except (Refusal, DatabaseError, OperatorError) as error:
                writer.write(msgspec.json.encode(str(error)) + b"\n")

    path = office_socket(office.registry.settings.directory)
    server = await asyncio.start_unix_server(serve, path)
    path.chmod(0o600)
    return server


async def _send(office: Office, site_id: int, start_ms: int, writer: asyncio.StreamWriter) -> None:
    sites = {site.id: site for site in office.registry.vault.current().sites}
    if site_id not in sites:
        raise OperatorError("it does not know this site yet")
    if not await written(office, now_ms()):
        raise OperatorError("some still wait for ClickHouse")
    pages = all_decisions(office.events(sites[site_id]), Search(start_ms))
    while True:
        page: list[Row] = await office.scans.run(lambda: next(pages, []))
        writer.write(msgspec.json.encode(page) + b"\n")
        await writer.drain()
        if not page:
            return
