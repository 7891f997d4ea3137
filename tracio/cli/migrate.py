"""`tracio migrate`."""

import argparse
import sys

from tracio.base.errors import OperatorError
from tracio.cli.options import Commands, add_command, settings_of


def register(commands: Commands) -> None:
    parser = add_command(commands, "migrate", migrate, ("data_dir", "clickhouse", "clickhouse_cluster"))
    parser.add_argument("--dry-run", action="store_true", help="print the SQL, and change nothing")


def migrate(arguments: argparse.Namespace) -> None:
    """Bring ClickHouse's tables up to this release. The server does the same when it starts."""
    from contextlib import closing

    from tracio.base.directory_lock import running_server
    from tracio.stores.clickhouse.opening import open_database
    from tracio.stores.clickhouse.schema.catalog import DatabaseError

    settings = settings_of(arguments)
    if not settings.clickhouse and running_server(settings.directory):
        raise OperatorError("a running server holds the embedded ClickHouse, and migrated it as it started")
    if not settings.clickhouse and not (settings.directory / "clickhouse").exists():
        raise OperatorError(
            f"{settings.directory} has no embedded ClickHouse; give --clickhouse or the right --data-dir"
        )
    with closing(open_database(settings)) as database:
        try:
            statements = database.plan() if arguments.dry_run else database.prepare()
        except DatabaseError as error:
            raise OperatorError(f"ClickHouse failed: {error}") from None
    for statement in statements:
        print(f"{statement};")
    if not statements or not arguments.dry_run:
        print("The tables are up to date.", file=sys.stderr)
