"""`tracio accounts`."""

import argparse
from contextlib import closing

from tracio.base.errors import OperatorError
from tracio.base.user_files import read_lines
from tracio.cli.options import Commands, add_command, add_group, notify, registry_of
from tracio.cli.recording import record


def register(commands: Commands) -> None:
    parser = add_command(add_group(commands, "accounts", "Manage a site's accounts."), "import", import_file)
    parser.add_argument("site", metavar="SITE")
    parser.add_argument("file", metavar="FILE", help="text or CSV: linked_id, and perhaps email; - for standard input")
    parser.add_argument("--id-column", metavar="NAME", help="the column of linked IDs, if the header leaves a doubt")
    parser.add_argument("--email-column", metavar="NAME", help="the column of e-mail addresses, likewise")


def import_file(arguments: argparse.Namespace) -> None:
    """Make existing accounts known, with their mailboxes. If any line is bad, none is imported."""
    from tqdm import tqdm

    from tracio.base.directory_lock import running_server
    from tracio.decisions.accounts.files import Columns, read_accounts
    from tracio.decisions.accounts.store import AccountImport

    registry = registry_of(arguments)
    site = registry.latest().site(arguments.site)
    accounts = read_accounts(read_lines(arguments.file), Columns(arguments.id_column, arguments.email_column), notify)
    shown = {"unit": " accounts", "unit_scale": True, "delay": 1, "mininterval": 1}
    with closing(AccountImport(registry, site)) as job:
        job.read(tqdm(accounts, "Checking", **shown))
        if not job.accounts:
            raise OperatorError(f"{arguments.file} has no accounts")
        try:
            with tqdm(desc="Importing", total=job.accounts, **shown) as bar:
                job.store(bar.update)
        except (OperatorError, OSError, KeyboardInterrupt):
            if job.stored:
                notify(f"stopped after {job.stored:,} accounts; import the file again to add the rest")
            raise
    counted = f"{job.accounts:,} account{'s' * (job.accounts != 1)}, {job.mailboxes:,} with a mailbox"
    record(arguments, site.name, "import accounts", [], counted)
    print(f"Imported {counted}.")
    if not running_server(registry.settings.directory):
        notify("this host's server records them when it next starts")
