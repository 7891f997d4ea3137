"""Hands stored rows to commands, on a socket that only the data directory's owner can reach."""

import asyncio
from contextlib import closing, suppress

import msgspec

from tracio._core.base.errors import Refusal
from tracio._core.base.limits import REQUEST_TIMEOUT_S
from tracio.base.clock import now_ms
from tracio.base.errors import OperatorError
from tracio.processes.admin.arrival import written
from tracio.processes.admin.command_client import RowsRequest, command_socket
from tracio.processes.admin.state import Admin
from tracio.stores.clickhouse.schema.catalog import DatabaseError

RETRY_S = 1.0


async def serve_commands(admin: Admin) -> None:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, msgspec.DecodeError):
            wanted = msgspec.json.decode(await asyncio.wait_for(reader.readline(), REQUEST_TIMEOUT_S), type=RowsRequest)
            try:
                await _send(admin, wanted, writer)
            except (Refusal, DatabaseError, OperatorError) as error:
                writer.write(msgspec.json.encode(str(error)) + b"\n")

    path = command_socket(admin.registry.settings.directory)
    while True:
        with suppress(OSError):  # a full disk must not stop decisions; a command says that it got no answer
            async with await asyncio.start_unix_server(serve, path) as server:
                path.chmod(0o600)
                await server.serve_forever()
        await asyncio.sleep(RETRY_S)


async def _send(admin: Admin, wanted: RowsRequest, writer: asyncio.StreamWriter) -> None:
    sites = {site.id: site for site in admin.registry.vault.current().sites}
    if wanted.site_id not in sites:
        raise OperatorError("it does not know this site yet")
    if not await written(admin, now_ms()):
        raise OperatorError("some still wait for ClickHouse")
    pages = wanted.pages(admin.events(sites[wanted.site_id]))
    while True:
        page = await admin.scans.run(lambda: next(pages, []))
        writer.write(msgspec.json.encode(page) + b"\n")
        await writer.drain()
        if not page:
            return
