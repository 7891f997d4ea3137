"""Brings a ClickHouse database up to this release.

There is no lock. Each operation looks before it acts, and one that fails has still succeeded if another host has done
it meanwhile. So an interrupted run is finished by the next, and hosts may run at once.
"""

import time

from tracio.base.formats import Format
from tracio.base.sql import quoted, template
from tracio.stores.clickhouse.schema.catalog import Catalog, DatabaseError, SqlRunner
from tracio.stores.clickhouse.schema.migrations import MIGRATIONS
from tracio.stores.clickhouse.schema.operations import AddColumn, Create, Deduplicate, Distribute, Operation, Stamp
from tracio.stores.clickhouse.schema.tables import TABLES
from tracio.stores.clickhouse.schema.topology import Topology

RIVAL_WAIT_S = 0.2  # for another host's statement, which made ours fail, to show
BY_HAND = "`tracio migrate --dry-run` prints the SQL to run by hand"


def _pending(catalog: Catalog, topology: Topology) -> list[Operation]:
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
    operations += [Distribute(table.name, _added_columns(table.name)) for table in TABLES]
    return [step for operation in operations for step in operation.spread(topology) if not step.is_done(catalog)]


def _added_columns(table: str) -> frozenset[str]:
    operations = (operation for migration in MIGRATIONS.values() for operation in migration)
    return frozenset(each.name for each in operations if isinstance(each, AddColumn) and each.table == table)


def create_database(name: str, topology: Topology) -> str:
    return template(__package__, "create_database").render(name=quoted(name), topology=topology).strip()


def plan(catalog: Catalog, topology: Topology) -> list[str]:
    return [operation.sql(topology) for operation in _pending(catalog, topology)]


def migrate(connection: SqlRunner, catalog: Catalog, topology: Topology) -> list[str]:
    """Returns the statements that it ran."""
    statements = []
    if (pending := _pending(catalog, topology)) and topology.on_cluster:
        _require_every_server(connection, topology)
    for operation in pending:
        if operation.is_done(Catalog(connection)):
            continue
        statements.append(operation.sql(topology))
        try:
            connection.define(statements[-1])
        except DatabaseError as error:
            time.sleep(RIVAL_WAIT_S)
            if not operation.is_done(Catalog(connection)):
                raise DatabaseError(f"cannot migrate the tables; {BY_HAND}: {error}", error.code) from None
    return statements


def _require_every_server(connection: SqlRunner, topology: Topology) -> None:
    """A replica that missed both the making of a table and a change to it could not join that table later."""
    try:
        connection.run(create_database(topology.database, topology))
    except DatabaseError as error:
        raise DatabaseError(f"a migration needs every server of the cluster; {BY_HAND}: {error}", error.code) from None
