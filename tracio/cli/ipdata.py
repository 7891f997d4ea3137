"""`tracio ipdata`: this host's address data."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracio.addresses.kinds import KINDS, kind_named
from tracio.base.errors import OperatorError
from tracio.cli.options import Commands, add_command, add_group, notify, settings_of

if TYPE_CHECKING:
    from tracio.addresses.status import DataStatus

SETTINGS = ("data_dir", "ipdata_source", "public_url")


def register(commands: Commands) -> None:
    actions = add_group(commands, "ipdata", "Manage this host's data on addresses: places, networks, VPNs and bots.")
    kinds = f"one of {', '.join(KINDS)}"

    parser = add_command(actions, "add", add, SETTINGS)
    parser.add_argument("kind", metavar="KIND", help=kinds)
    parser.add_argument(
        "files", metavar="FILE", nargs="+", type=Path, help="plain or gzipped; several lists are joined"
    )
    parser.add_argument("--skip-bad-lines", action="store_true", help="name them, and take the rest of the list")

    parser = add_command(actions, "update", update, SETTINGS)
    parser.add_argument("kinds", metavar="KIND", nargs="*", help=f"{kinds} (default: all that have a source)")
    parser.add_argument("--force", action="store_true", help="also replace what is up to date, or was added by hand")

    add_command(actions, "status", status, SETTINGS).add_argument("--json", action="store_true", help="print JSON")
    add_command(actions, "remove", remove, SETTINGS).add_argument("kind", metavar="KIND", help=kinds)


def add(arguments: argparse.Namespace) -> None:
    """Check a file, and use it in place of that kind's data."""
    from tracio.addresses.intake import Refused, from_files, import_data
    from tracio.addresses.kinds import ASN, SIGNED_AGENTS
    from tracio.addresses.status import state_of

    settings, kind = settings_of(arguments), kind_named(arguments.kind)
    directory, inputs = settings.directory, from_files(arguments.files)
    try:
        label = import_data(directory, kind, inputs, notify, skip_bad_lines=arguments.skip_bad_lines)
    except Refused as error:
        raise OperatorError(f"{error}. Nothing has changed.") from None
    print(f"The {kind.name} data now has {label.count(kind)}.")
    if label.asns and not state_of(directory, ASN).label:
        notify(f"the list's AS numbers match nothing until there is {ASN.name} data")
    if kind is SIGNED_AGENTS and not settings.public_url:
        notify("the server can verify agents only if it has the setting public_url")


def update(arguments: argparse.Namespace) -> int:
    """Fetch fresh data from its publishers. Exits with 1 if any kind fails; that kind's old data stays."""
    from tracio.addresses.sources import sources_of
    from tracio.addresses.status import credits_of
    from tracio.addresses.update import update

    settings = settings_of(arguments)
    sources, failed = sources_of(settings), []
    for kind in list(map(kind_named, arguments.kinds)) or [kind for kind, urls in sources.items() if urls]:
        try:
            if not sources[kind]:
                raise OperatorError(f"it has no source; set ipdata_source to {kind.name}=URL")
            outcome = update(settings.directory, kind, sources[kind], notify, force=arguments.force)
            print(f"{kind.name}: {outcome}", flush=True)
        except (OperatorError, OSError) as error:
            notify(f"{kind.name}: {error}")
            failed.append(kind.name)
    for credit in credits_of(settings.directory):
        print(f"{credit.text}: {credit.url}")
    if failed:
        notify(f"could not update {', '.join(failed)}; any old data stays in use")
    return bool(failed)


def status(arguments: argparse.Namespace) -> None:
    """Show what data there is, how old it is and whom it credits."""
    from tracio.addresses.status import credits_of, states_of, troubles

    settings = settings_of(arguments)
    states = states_of(settings.directory)
    if arguments.json:
        print(json.dumps({kind.name: _described(state) for kind, state in states.items()}))
        return
    for kind, state in states.items():
        line = f"{kind.name:14} {state.word:8}"
        if label := state.label:
            line += f" {label.count(kind)}, {state.age_days} days old, from {', '.join(label.sources)}"
        print(line.rstrip())
    for credit in credits_of(settings.directory):
        print(f"{credit.text}: {credit.url}")
    for trouble in troubles(settings, states):
        notify(f"{trouble.text}; {trouble.remedy}")


def remove(arguments: argparse.Namespace) -> None:
    """Delete one kind's data. New events then lack its fields."""
    from tracio.addresses.store import path_of

    directory, kind = settings_of(arguments).directory, kind_named(arguments.kind)
    try:
        path_of(directory, kind).unlink()
    except FileNotFoundError:
        raise OperatorError(f"{directory} has no {kind.name} data") from None
    print(f"Removed the {kind.name} data.")


def _described(state: "DataStatus") -> dict[str, Any]:
    from tracio.addresses.sources import credit_of

    described: dict[str, Any] = {"state": state.word, "error": state.damage or None}
    if label := state.label:
        credit = credit_of(label)
        described |= {
            "entries": label.entries,
            "sources": label.sources,
            "fetched": label.is_fetched,
            "stored_at": label.stored_at,
            "built_at": label.built_at or None,
            "credit": credit and credit._asdict(),
        }
    return {name: value for name, value in described.items() if value is not None}
