"""`tracio site`."""

import argparse
import json

from tracio.cli.options import Commands, add_command, add_group, registry_of
from tracio.config.sites import add_site


def register(commands: Commands) -> None:
    actions = add_group(commands, "site", "Manage sites and their keys.")
    parser = add_command(actions, "add", add)
    parser.add_argument("name")
    parser.add_argument("--origin", action="append", default=[], help="an allowed origin; repeatable (default: any)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def add(arguments: argparse.Namespace) -> None:
    """Add a site and print its keys."""
    site, secret_key = registry_of(arguments).edit(lambda control: add_site(control, arguments.name, arguments.origin))
    if arguments.json:
        print(json.dumps({"name": site.name, "public_key": site.public_key, "secret_key": secret_key}))
        return
    print(f"Added {site.name}, for {', '.join(site.origins) or 'any origin'}.")
    print(f"  public key  {site.public_key}  (for the page)")
    print(f"  secret key  {secret_key}  (for the backend; shown only now)")
