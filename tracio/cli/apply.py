"""`tracio site apply`."""

import argparse
import copy
import json
from pathlib import Path

from tracio.cli.options import Commands, add_command, notify, registry_of
from tracio.cli.recording import record


def register(actions: Commands) -> None:
    parser = add_command(actions, "apply", apply)
    parser.add_argument("file", metavar="FILE", help="the sites, in TOML")
    parser.add_argument("--dry-run", action="store_true", help="show the changes, and make none")
    parser.add_argument("--json", action="store_true", help="print JSON")


def apply(arguments: argparse.Namespace) -> None:
    """Make sites, with their origins, settings, rules and webhooks, agree with a file. A second run changes nothing."""
    from tracio.cli.site_file import changes
    from tracio.cli.site_file.file import read_sites
    from tracio.decisions.rules.changes import subjects_of_change

    declared = read_sites(Path(arguments.file))
    control = copy.deepcopy(registry_of(arguments, read_only=True, may_create=True).latest())
    earlier_rules = {site.name: site.rules for site in control.sites}
    made = [each._replace(secret="") for each in changes.apply(control, declared)]
    if made and not arguments.dry_run:
        made = registry_of(arguments, may_create=True).edit(lambda control: changes.apply(control, declared))
        for name in dict.fromkeys(each.site for each in made):
            subjects = [("change", each.text) for each in made if each.site == name]
            if (earlier := earlier_rules.get(name, "")) != (later := control.site(name).rules):
                subjects += subjects_of_change(earlier, later)
            record(arguments, name, "apply a file", subjects)
    if unlisted := sorted({site.name for site in control.sites} - {each.name for each in declared}):
        notify(f"not in the file, and left alone: {', '.join(unlisted)}")
    if arguments.json:
        print(json.dumps([each._asdict() for each in made]))
        return
    for each in made:
        print(f"{each.site}: {each.text}" + (f"\n  its secret, shown only now: {each.secret}" if each.secret else ""))
    if not made or arguments.dry_run:
        print("This was a dry run." if made else "There is nothing to change.")
