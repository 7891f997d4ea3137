"""Keeps the values in our queries out of a server's logs, where no erasure would reach them.

A server that logs at debug level also spells out each comparison with a constant, but not the members of a set. So
the templates say `linked_id IN (...)` of a personal value, and never `linked_id = ...`.
"""

import re
from typing import Any

# The first keeps a query out of system.query_log and its kin. The second cuts its text in the server's own log.
UNLOGGED = {"log_queries": 0, "log_queries_cut_to_length": 1}

_TABLE = "texts"
_LITERAL = re.compile(r"'([^']*)'")  # tracio.base.sql escapes every quote inside one
_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")


def detach_texts(sql: str) -> tuple[str, list[dict[str, Any]]]:
    """For a user whose queries are always logged: the query without its strings, and an external table of them."""
    positions: dict[str, int] = {}

    def reference(found: re.Match[str]) -> str:
        return f"(SELECT items FROM {_TABLE})[{positions.setdefault(found[1], len(positions) + 1)}]"

    if not sql.lstrip().startswith(("SELECT", "INSERT")) or not _LITERAL.search(sql):
        return sql, []
    sql = _LITERAL.sub(reference, sql)
    items = [_ESCAPE.sub(lambda found: bytes([int(found[1], 16)]), text.encode()) for text in positions]
    return sql, [{"name": _TABLE, "structure": [("items", "Array(String)")], "data": [{"items": items}]}]
