"""`tracio list`."""

import argparse
import time
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import msgspec

from tracio.base.clock import utc_text
from tracio.base.errors import OperatorError
from tracio.base.user_files import read_text
from tracio.cli.options import Commands, Run, add_command, add_group, notify, registry_of
from tracio.cli.recording import login_name, record
from tracio.decisions.lists.entries import LISTS, Draft, ListEntry
from tracio.decisions.lists.kinds import KINDS

if TYPE_CHECKING:
    from tracio.decisions.lists.store import SiteLists

SERVER_FOLLOWS_S = 0.15  # until this host's server has read the journal


def register(commands: Commands) -> None:
    actions = add_group(commands, "list", "Manage a site's block and trust lists.")

    def command(name: str, run: Run, flag: str) -> argparse.ArgumentParser:
        parser = add_command(actions, name, run)
        parser.add_argument("site", metavar="SITE")
        parser.add_argument(f"{flag}list", choices=LISTS, type=str.lower)
        parser.add_argument(f"{flag}kind", choices=KINDS, type=str.lower)
        return parser

    adding, removing = command("add", add, ""), command("remove", remove, "")
    showing, importing = command("show", show, "--"), command("import", import_file, "--")
    adding.add_argument("values", nargs="+", metavar="VALUE")
    removed = removing.add_mutually_exclusive_group(required=True)
    removed.add_argument("values", nargs="*", default=[], metavar="VALUE")
    removed.add_argument("--all", action="store_true", help="every entry of this list and kind")
    showing.add_argument("--value", help="only the entries with this value")
    showing.add_argument("--json", action="store_true", help="print JSON")
    importing.add_argument("file", metavar="FILE", help="text or CSV; - for standard input")
    for parser in (adding, importing):
        parser.add_argument("--note", default="", help="why")
        parser.add_argument("--author", help="default: your login name")
        parser.add_argument("--expires", default="", metavar="WHEN", help="such as 12h, 30d or 2030-01-31")
        parser.add_argument("--exact", action="store_true", help="take a value that looks like a slip, such as 'ann '")


def add(arguments: argparse.Namespace) -> None:
    """Add entries. One that is already there gets the new note, author and expiry."""
    from tracio.decisions.lists.files import read_expiry

    terms = arguments.note, arguments.author or login_name(), read_expiry(arguments.expires), arguments.exact
    drafts = [Draft(arguments.list, arguments.kind, value, *terms).checked() for value in arguments.values]
    _lists_of(arguments).add_all(drafts)
    record(arguments, arguments.site, arguments.list, [(each.kind, each.value) for each in drafts], arguments.note)
    time.sleep(SERVER_FOLLOWS_S)
    for value in dict.fromkeys(draft.value for draft in drafts):
        print(f"The {arguments.list} list holds the {arguments.kind} {_printable(value)}.")


def remove(arguments: argparse.Namespace) -> None:
    """Remove entries. If one of them is not there, none is removed."""
    lists = _lists_of(arguments)
    ids = [entry.id for entry in _entries(lists, arguments)] if arguments.all else []
    for value in arguments.values:
        if not (found := lists.find(arguments.list, arguments.kind, value, limit=1)):
            raise OperatorError(f"the {arguments.list} list has no entry for the {arguments.kind} {value!r}")
        ids.append(found[0].id)
    count = lists.remove(ids)
    named = [(arguments.kind, value) for value in arguments.values]
    record(arguments, arguments.site, f"lift {arguments.list}", named, _counted(count))
    time.sleep(SERVER_FOLLOWS_S)
    print(f"Removed {_counted(count)}.")


def show(arguments: argparse.Namespace) -> None:
    """Print the entries in force, one a line."""
    entries = _entries(_lists_of(arguments, read_only=True), arguments, arguments.value)
    if arguments.json:
        print(msgspec.json.encode({"entries": list(entries)}).decode())
        return
    entry = None
    for entry in entries:
        until = f"until {utc_text(entry.expires_at)}" if entry.expires_at else "no expiry"
        added = f"added {utc_text(entry.created_at)} by {entry.author}"
        print(_printable(f"{entry.list}  {entry.kind:<7}  {entry.value:<20}  {until}  {added}  {entry.note}".rstrip()))
    if entry is None:
        notify("there are no such entries")


def import_file(arguments: argparse.Namespace) -> None:
    """Add the entries of a text or CSV file. If any line is bad, none is added."""
    from tqdm import tqdm

    from tracio.decisions.lists.files import MAX_FILE_BYTES, Defaults, read_drafts, read_expiry

    lists, expires_at = _lists_of(arguments), read_expiry(arguments.expires)
    author = arguments.author or login_name()
    defaults = Defaults(arguments.list, arguments.kind, arguments.note, author, expires_at, arguments.exact)
    drafts = read_drafts(read_text(arguments.file, MAX_FILE_BYTES), defaults, notify)
    stored = 0
    with tqdm(unit=" entries", delay=1, disable=None, leave=False) as bar:

        def progress(done: int, total: int) -> None:
            nonlocal stored
            bar.total, stored = total, done
            bar.update(done - bar.n)

        try:
            lists.add_all(drafts, progress)
        except (OperatorError, KeyboardInterrupt):
            if stored:
                notify(f"stopped after {_counted(stored)}; import the file again to add the rest")
            raise
    if not stored:
        raise OperatorError(f"{arguments.file} has no entries")
    record(
        arguments, arguments.site, f"import to {arguments.list}", [], f"{_counted(stored)}. {arguments.note}".strip()
    )
    time.sleep(SERVER_FOLLOWS_S)
    print(f"Imported {_counted(stored)}.")


def _lists_of(arguments: argparse.Namespace, *, read_only: bool = False) -> "SiteLists":
    from tracio.decisions.lists.store import SiteLists
    from tracio.stores.journal.store import Journal

    registry = registry_of(arguments, read_only=read_only)
    site = registry.latest().site(arguments.site)
    Journal.open(registry.settings.directory)
    return SiteLists(registry, site.id)


def _entries(lists: "SiteLists", arguments: argparse.Namespace, value: str | None = None) -> Iterator[ListEntry]:
    return chain.from_iterable(lists.pages(arguments.list, arguments.kind, value))


def _counted(count: int) -> str:
    return "1 entry" if count == 1 else f"{count:,} entries"


def _printable(text: str) -> str:
    """A value or a note must not drive the terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
