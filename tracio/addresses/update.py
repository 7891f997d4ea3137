"""Fetches one kind from its sources."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from tracio.addresses.download import NotFound, download
from tracio.addresses.intake import Input, Refused, import_data
from tracio.addresses.kinds import DataKind
from tracio.addresses.status import state_of
from tracio.control.urls import redact

MONTH = "{month}"


def update(
    directory: Path, kind: DataKind, urls: tuple[str, ...], notify: Callable[[str], None], *, force: bool
) -> str:
    """Says what it did. Raises OperatorError, and then nothing has changed."""
    old = None if force else state_of(directory, kind).label
    if old and not old.is_fetched:
        return "kept, since it was added by hand; --force replaces it"

    def fetch(day: datetime) -> str:
        dated = [url.replace(MONTH, f"{day:%Y-%m}") for url in urls]
        if old and all(MONTH in url for url in urls) and old.sources == list(map(redact, dated)):
            return "up to date"
        inputs = [Input(redact(url), urlsplit(url).hostname or "", partial(download, url, kind.name)) for url in dated]
        return f"fetched {import_data(directory, kind, inputs, notify, is_fetched=True).count(kind)}"

    today = datetime.now(UTC)
    try:
        return fetch(today)
    except Refused as error:
        if not isinstance(error.__cause__, NotFound) or not any(MONTH in url for url in urls):
            raise
    return fetch(today.replace(day=1) - timedelta(days=1))  # a month's file is not out in its first hours
