"""Stored rows for a command. A running server hands them over, since only it can open its embedded ClickHouse."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from tracio.base.errors import OperatorError
from tracio.control.document import Site
from tracio.control.nodes import socket_beside_redis
from tracio.control.settings import Settings
from tracio.decisions import history
from tracio.decisions.labels import Labels
from tracio.events import comparison
from tracio.events.query.risk_counts import risk_counts
from tracio.events.query.scope import SiteEvents
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.journal.erasures import ErasureLog

REPLY_TIMEOUT_S = 60.0


class RowsRequest(msgspec.Struct):
    """A site's decisions, or with `tag` the IDs that its events have there, or the findings that most events have."""

    site_id: int
    start_ms: int
    tag: str | None = None
    widespread: bool = False

    @property
    def page_type(self) -> Any:
        if self.widespread:
            return list[tuple[str, float]]
        return list[history.Row] if self.tag is None else list[comparison.IdPair]

    def pages(self, events: SiteEvents) -> Iterator[Sequence[Any]]:
        """None is empty."""
        if self.widespread:
            yield from filter(None, [risk_counts(events, self.start_ms // 1000).widespread])
        elif self.tag is None:
            search = history.Search(self.start_ms, is_oldest_first=True)
            yield from map(Labels(events).put_on, history.all_decisions(events, search))
        else:
            yield from comparison.all_pairs(events, self.tag, self.start_ms)


def command_socket(directory: Path) -> Path:
    return socket_beside_redis(directory, "rules")


def ask_server(directory: Path, wanted: RowsRequest) -> Iterator[Any]:
    """The server sends a line for each page: a list, which is empty at the end, or else the text of an error."""
    decode = msgspec.json.Decoder(wanted.page_type | str).decode
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as lines:
            connection.settimeout(REPLY_TIMEOUT_S)
            connection.connect(bytes(command_socket(directory)))
            connection.sendall(msgspec.json.encode(wanted) + b"\n")
            while page := decode(lines.readline()):
                if isinstance(page, str):
                    raise OperatorError(f"the server cannot read its records: {page}")
                yield from page
    except (OSError, msgspec.DecodeError) as error:
        raise OperatorError(f"the running server did not send all its records: {error}; try again") from None


def read_directly(settings: Settings, site: Site, wanted: RowsRequest) -> Iterator[Any]:
    with closing(open_database(settings)) as database:
        for page in wanted.pages(SiteEvents(database, ErasureLog(settings.directory), site)):
            yield from page
