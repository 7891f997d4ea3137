"""The server API's answers. These classes both encode them and describe them in the OpenAPI document."""

from typing import Annotated

from msgspec import Meta

from tracio.decisions.lists.entries import ListEntry
from tracio.events.shapes import Event, Shape


class EventSearch(Shape):
    events: list[Event]
    pagination_key: str | None = None
    total_hits: int | None = None


class Erased(Shape):
    visitor_ids: list[str]


class Footprint(Erased):
    """What an erasure takes."""

    linked_ids: Annotated[list[str], Meta(description="the accounts that lose events")]
    events: int
    decisions: int
    pairs: int
    block_entries: Annotated[list[ListEntry], Meta(description="these stay")]


class Error(Shape):
    code: str
    message: str


class ErrorResponse(Shape):
    error: Error
