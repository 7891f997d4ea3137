"""A page's whole result as a file: CSV that is safe to open in a spreadsheet, or JSON Lines."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from tracio.decisions.lists.formulas import guarded
from tracio.processes.admin.audit_log import Subjects
from tracio.processes.admin.inputs import bad, well_formed
from tracio.processes.admin.state import admin_of, record
from tracio.processes.admin.streaming import JSON_LINES, streamed

Columns = dict[str, Callable[[Any], Any]]

_MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": JSON_LINES}


def is_download(request: Request) -> bool:
    return "format" in request.query_params


async def download(
    request: Request, what: str, pages: Iterable[Sequence[Any]], columns: Columns, subjects: Subjects = ()
) -> Response:
    """The pages may block. JSON Lines has each item whole, and CSV has `columns`."""
    if (form := request.query_params["format"]) not in _MEDIA_TYPES:
        raise bad("format", f"must be {' or '.join(_MEDIA_TYPES)}")
    chunks = csv_chunks(pages, columns) if form == "csv" else map(msgspec.json.Encoder().encode_lines, pages)
    response = await streamed(admin_of(request), chunks, _MEDIA_TYPES[form])
    response.headers["Content-Disposition"] = f'attachment; filename="tracio-{what.replace(" ", "-")}.{form}"'
    record(request, f"export {what}", subjects)
    return response


def fields(*names: str) -> Columns:
    def reader(name: str) -> Callable[[Any], Any]:
        return lambda item: item[name] if isinstance(item, dict) else getattr(item, name)

    return {name: reader(name) for name in names}


def csv_chunks(pages: Iterable[Sequence[Any]], columns: Columns) -> Iterator[bytes]:
    header = "\ufeff" + ",".join(columns) + "\r\n"  # without the mark, Excel does not read UTF-8
    for items in pages:
        text = io.StringIO()
        rows = ([_cell(name, read(item)) for name, read in columns.items()] for item in items)
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
        yield well_formed(header + text.getvalue()).encode()
        header = ""
    yield header.encode()


def _cell(name: str, value: Any) -> Any:
    if isinstance(value, list):
        value = ", ".join(value)
    if isinstance(value, str):
        return guarded(value)
    if value and (name == "time" or name.endswith("_at")):
        return datetime.fromtimestamp(value / 1000, UTC).isoformat(timespec="milliseconds")
    return value
