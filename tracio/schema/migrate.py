"""Brings a ClickHouse database up to this release.

There is no lock. Each operation looks before it acts, and one that fails has still succeeded if another host has done
it meanwhile. So an interrupted run is finished by the next, and hosts may run at once.
"""

import time

from tracio.schema.catalog import Catalog, Connection, DatabaseError
from tracio.schema.formats import Format
from tracio.schema.migrations import MIGRATIONS
from tracio.schema.operations import Create, Deduplicate, Operation, Stamp
from tracio.schema.tables import TABLES

RIVAL_WAIT_S = 0.2  # for another host's statement, which made ours fail, to show
BY_HAND = "`tracio migrate --dry-run` prints the SQL to run by hand"


def _pending(catalog: Catalog) -> list[Operation]:
    """What is left to do, in order. It only reads, so a user who may not alter tables can start once this is empty."""
    Format.CLICKHOUSE_SCHEMA.require(max(catalog.values("schema_format", "format"), default=0))
    recorded = catalog.values("schema_migrations", "number")
    # A table that someone has dropped is made again, with all that later migrations did to it.
    is_whole = all(table.name in catalog.engines for table in TABLES)
    operations: list[Operation] = [Create("schema_migrations", "schema_migrations")]
    for number, migration in MIGRATIONS.items():
        if number not in recorded or not is_whole:
            operations += [*migration, Stamp("schema_migrations", "number", number)]
    operations += [Deduplicate(table.name) for table in TABLES if table.is_deduplicated]
    return [operation for operation in operations if not operation.is_done(catalog)]


def plan(catalog: Catalog) -> list[str]:
    return [operation.sql(catalog.is_modern) for operation in _pending(catalog)]


def migrate(connection: Connection, catalog: Catalog) -> list[str]:
    """Returns the statements that it ran."""
    statements = []
    for operation in _pending(catalog):
        if operation.is_done(Catalog(connection)):
            continue
        statements.append(operation.sql(catalog.is_modern))
        try:
            connection.run(statements[-1])
        except DatabaseError as error:
            time.sleep(RIVAL_WAIT_S)
            if not operation.is_done(Catalog(connection)):
                raise DatabaseError(f"cannot migrate the tables; {BY_HAND}: {error}", error.code) from None
    return statements
