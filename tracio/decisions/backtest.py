"""Recorded decisions under other rules: what each rule matches, and what would be decided otherwise."""

import socket
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from tracio._core.events.event_id import EventIds
from tracio.config.control import Site
from tracio.config.nodes import private_socket
from tracio.config.settings import Settings
from tracio.decisions.history import Row, Search, all_decisions
from tracio.decisions.ruling import strictest
from tracio.errors import OperatorError
from tracio.events.backends.opening import open_database
from tracio.events.query.scope import SiteEvents
from tracio.events.shapes import Decision, Outcome
from tracio.journal.erasures import ErasureLog
from tracio.rules.ruleset import RuleSet

MAX_EXAMPLES = 10
REPLY_TIMEOUT_S = 60.0


class Change(msgspec.Struct):
    event_id: str
    was: Outcome
    would_be: Outcome
    rules: list[str]


class Report(msgspec.Struct):
    decisions: int = 0
    rules: Counter[str] = msgspec.field(default_factory=Counter)  # matches, by rule
    failed: Counter[str] = msgspec.field(default_factory=Counter)
    changes: Counter[str] = msgspec.field(default_factory=Counter)  # by "allow to block" and so on
    examples: list[Change] = []  # the latest changes


def backtest(rules: RuleSet, rows: Iterable[Row], ids: EventIds) -> Report:
    """Each decision keeps the counts and list entries that it had, whatever earlier ones would have become."""
    report = Report(rules=Counter({rule.id: 0 for rule in rules.rules}))
    for row in rows:
        report.decisions += 1
        if row.floor == "block":  # it never came to the rules
            continue
        matched, shadow, failed = rules.evaluate(msgspec.json.decode(row.inputs), trusted=bool(row.trusted))
        report.rules.update(rule.id for rule in matched + shadow)
        report.failed.update(rule.id for rule in failed)
        was, would_be = msgspec.json.decode(row.summary, type=Decision).decision, strictest(matched, row.floor)
        if was != would_be:
            report.changes[f"{was} to {would_be}"] += 1
            if len(report.examples) < MAX_EXAMPLES:
                event_id = ids.format(row.visitor_id, row.timestamp, row.suffix)
                report.examples.append(Change(event_id, was, would_be, [rule.id for rule in matched]))
    return report


def office_socket(directory: Path) -> Path:
    """Where a running server hands out its decisions, since no other process can open its embedded ClickHouse."""
    beside = private_socket(directory)
    return beside.with_name("rules.sock" if beside.parent == directory else f"{beside.name}.rules")


def ask_server(directory: Path, site_id: int, start_ms: int) -> Iterator[Row]:
    """The server sends a line for each page: a list, which is empty at the end, or else the text of an error."""
    decode = msgspec.json.Decoder(list[Row] | str).decode
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as lines:
            connection.settimeout(REPLY_TIMEOUT_S)
            connection.connect(bytes(office_socket(directory)))
            connection.sendall(b"%d %d\n" % (site_id, start_ms))
            while page := decode(lines.readline()):
                if isinstance(page, str):
                    raise OperatorError(f"the server cannot read the decisions: {page}")
                yield from page
    except (OSError, msgspec.DecodeError) as error:
        raise OperatorError(f"the running server did not send all its decisions: {error}; try again") from None


def read_directly(settings: Settings, site: Site, start_ms: int) -> Iterator[Row]:
    with closing(open_database(settings)) as database:
        events = SiteEvents(database, ErasureLog(settings.directory), site)
        for page in all_decisions(events, Search(start_ms)):
            yield from page
