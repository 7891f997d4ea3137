"""SQL from the templates in a package's sql/. Every `{{ value }}` becomes a literal, so no text can become SQL."""

import math
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import jinja2


class Sql(str):
    """Text that is already SQL. Only the project's own names may be wrapped in this."""


def literal(value: Any) -> str:
    match value:
        case Sql():
            return value
        case bool() | int():
            return str(int(value))
        case float() if math.isfinite(value):
            return repr(value)
        case str():
            return literal(value.encode(errors="replace"))
        case bytes():
            return "'" + re.sub(rb"[^A-Za-z0-9 ._:/-]", lambda found: b"\\x%02x" % found[0][0], value).decode() + "'"
        case Iterable() if not isinstance(value, jinja2.Undefined):
            return "(" + ", ".join(map(literal, value)) + ")"
    raise TypeError(f"no SQL literal for {value!r}")


def quoted(name: str) -> Sql:
    """The name of a database or a cluster."""
    return Sql("`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`")


def _array(values: Iterable[Any]) -> Sql:
    return Sql("[" + ", ".join(map(literal, values)) + "]")


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "sql"),
        undefined=jinja2.StrictUndefined,
        finalize=literal,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"sql": Sql, "array": _array}
    return environment


def template(package: str, name: str) -> jinja2.Template:
    """The file sql/NAME.sql of that package."""
    return _environment(package).get_template(f"{name}.sql")


def render_text(text: str, /, **values: Any) -> str:
    """For a template that is no package's own."""
    return _environment("tracio.stores.clickhouse.schema").from_string(text).render(values)
