"""The steps that migrations are made of. Each can tell whether it is done, so any of them can be run again."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tracio.base.sql import Sql, template
from tracio.stores.clickhouse.schema.catalog import OLDEST_VERSION, Catalog
from tracio.stores.clickhouse.schema.tables import Holds, tables_of
from tracio.stores.clickhouse.schema.topology import Topology

DEDUPLICATION_WINDOW = 1000  # inserts whose tokens a table remembers


class Operation(ABC):
    def spread(self, topology: Topology) -> list["Operation"]:
        """The steps that this one takes on those servers."""
        return [self]

    @abstractmethod
    def is_done(self, catalog: Catalog) -> bool: ...

    @abstractmethod
    def sql(self, topology: Topology) -> str: ...


def _render(file: str, topology: Topology, /, **values: Any) -> str:
    values |= {"topology": topology, "window": DEDUPLICATION_WINDOW}
    return template(__package__, file).render(values).strip()


@dataclass(frozen=True)
class Create(Operation):
    """A table or a view, from a file in sql/."""

    name: str
    file: str
    values: Mapping[str, Any] = field(default_factory=dict)
    local_name: str = ""

    def spread(self, topology: Topology) -> list[Operation]:
        return [replace(self, local_name=topology.local(self.name))]

    def is_done(self, catalog: Catalog) -> bool:
        return (self.local_name or self.name) in catalog.engines

    def sql(self, topology: Topology) -> str:
        return _render(
            self.file,
            topology,
            name=Sql(topology.stored(self.name) + topology.on_cluster),
            engine=lambda family: topology.engine(family, self.name),
            stored=topology.stored,
            **self.values,
        )


@dataclass(frozen=True)
class Distribute(Operation):
    """The table through which all shards are read and written. It holds no rows, so it is made anew, not altered."""

    table: str
    added_columns: frozenset[str]

    def spread(self, topology: Topology) -> list[Operation]:
        return [DropOutdated(self.table, self.added_columns), self] if topology.is_split(self.table) else []

    def is_done(self, catalog: Catalog) -> bool:
        return self.table in catalog.engines and self.added_columns <= catalog.columns(self.table).keys()

    def sql(self, topology: Topology) -> str:
        has_visitors = self.table not in tables_of(Holds.COUNTS)
        return _render("cluster/distributed", topology, table=self.table, has_visitors=has_visitors)


class DropOutdated(Distribute):
    def is_done(self, catalog: Catalog) -> bool:
        return not catalog.engines.get(self.table, "").startswith("Distributed") or super().is_done(catalog)

    def sql(self, topology: Topology) -> str:
        return _render("cluster/drop", topology, table=self.table)


@dataclass(frozen=True)
class AddColumn(Operation):
    """Older rows have zero or nothing in it."""

    table: str
    name: str
    type: str

    def spread(self, topology: Topology) -> list[Operation]:
        return [replace(self, table=topology.local(self.table))]

    def is_done(self, catalog: Catalog) -> bool:
        return self.name in catalog.columns(self.table)

    def sql(self, topology: Topology) -> str:
        return _render("add_column", topology, table=self.table, name=Sql(self.name), type=Sql(self.type))


@dataclass(frozen=True)
class Deduplicate(Operation):
    """For a table that was made before its server was upgraded to one that can. A replicated table always does."""

    table: str

    def spread(self, topology: Topology) -> list[Operation]:
        return [] if topology.is_replicated else [Deduplicate(topology.local(self.table))]

    def is_done(self, catalog: Catalog) -> bool:
        engine = catalog.engines.get(self.table)
        return engine is None or "deduplication_window" in engine

    def sql(self, topology: Topology) -> str:
        return _render("deduplicate", topology, table=Sql(self.table))


@dataclass(frozen=True)
class AddSetting(Operation):
    """A value that the table already has stays, and a server that is too old goes without."""

    table: str
    name: str
    value: int
    since_version: tuple[int, int] = OLDEST_VERSION
    suits_cloud: bool = True

    def spread(self, topology: Topology) -> list[Operation]:
        return [replace(self, table=topology.local(self.table))] if self.suits_cloud or not topology.is_cloud else []

    def is_done(self, catalog: Catalog) -> bool:
        return self.name in catalog.engines.get(self.table, "") or catalog.version < self.since_version

    def sql(self, topology: Topology) -> str:
        return _render("add_setting", topology, table=self.table, name=Sql(self.name), value=self.value)


@dataclass(frozen=True)
class Stamp(Operation):
    """A number in a bookkeeping table. Two hosts may both add it, which does no harm."""

    table: str
    column: str
    value: int

    def is_done(self, catalog: Catalog) -> bool:
        return self.value in catalog.values(self.table, self.column)

    def sql(self, topology: Topology) -> str:
        return _render("stamp", topology, table=Sql(self.table), value=self.value)
