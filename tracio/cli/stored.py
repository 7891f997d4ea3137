"""What the commands that read a site's stored events or decisions share."""

import argparse
from collections.abc import Iterator
from typing import Any

from tracio.base.clock import DAY_MS, now_ms
from tracio.base.errors import OperatorError
from tracio.control.document import Site
from tracio.control.settings import Settings


def add_period(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--days", type=float, metavar="N", help="only the last N days")
    parser.add_argument("--json", action="store_true", help="print JSON")


def read_rows(settings: Settings, site: Site, days: float | None, tag: str | None = None) -> Iterator[Any]:
    from tqdm import tqdm

    from tracio.base.directory_lock import running_server
    from tracio.processes.admin.command_client import RowsRequest, ask_server, read_directly
    from tracio.stores.clickhouse.schema.catalog import DatabaseError

    if days is not None and not days > 0:
        raise OperatorError("--days is a number above 0")
    wanted = RowsRequest(site.id, int(max(now_ms() - days * DAY_MS, 0)) if days else 0, tag)
    is_running = running_server(settings.directory)
    rows = ask_server(settings.directory, wanted) if is_running else read_directly(settings, site, wanted)
    try:
        yield from tqdm(rows, unit=" rows", delay=1, leave=False, disable=None)
    except DatabaseError as error:
        raise OperatorError(f"cannot read the site's records: {error}") from None
