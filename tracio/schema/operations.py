"""The steps that migrations are made of. Each can tell whether it is done, so any of them can be run again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from tracio.schema.catalog import Catalog
from tracio.sql import Sql, template

DEDUPLICATION_WINDOW = 1000  # inserts whose tokens a table remembers


class Operation(Protocol):
    def is_done(self, catalog: Catalog) -> bool: ...

    def sql(self, is_modern: bool) -> str: ...


def _render(file: str, is_modern: bool, /, **values: Any) -> str:
    return template(__package__, file).render(modern=is_modern, window=DEDUPLICATION_WINDOW, **values).strip()


@dataclass(frozen=True)
class Create:
    """A table or a view, from a file in sql/."""

    name: str
    file: str
    values: Mapping[str, Any] = field(default_factory=dict)

    def is_done(self, catalog: Catalog) -> bool:
        return self.name in catalog.engines

    def sql(self, is_modern: bool) -> str:
        return _render(self.file, is_modern, name=Sql(self.name), **self.values)


@dataclass(frozen=True)
class AddColumn:
    """Older rows, and those that older hosts go on inserting, have zero or nothing in it."""

    table: str
    name: str
    type: str

    def is_done(self, catalog: Catalog) -> bool:
        return self.name in catalog.columns(self.table)

    def sql(self, is_modern: bool) -> str:
        return _render("add_column", is_modern, table=Sql(self.table), name=Sql(self.name), type=Sql(self.type))


@dataclass(frozen=True)
class Deduplicate:
    """For a table that was made before its server was upgraded to one that can."""

    table: str

    def is_done(self, catalog: Catalog) -> bool:
        engine = catalog.engines.get(self.table)
        return not catalog.is_modern or engine is None or "deduplication_window" in engine

    def sql(self, is_modern: bool) -> str:
        return _render("deduplicate", is_modern, table=Sql(self.table))


@dataclass(frozen=True)
class Stamp:
    """A number in a bookkeeping table. Two hosts may both add it, which does no harm."""

    table: str
    column: str
    value: int

    def is_done(self, catalog: Catalog) -> bool:
        return self.value in catalog.values(self.table, self.column)

    def sql(self, is_modern: bool) -> str:
        return _render("stamp", is_modern, table=Sql(self.table), value=self.value)
