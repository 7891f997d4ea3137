"""The server API's answers. These classes both encode them and describe them in the OpenAPI document."""

from tracio.events.shapes import Event, Shape


class EventSearch(Shape):
    events: list[Event]
    pagination_key: str | None = None
    total_hits: int | None = None


class Erased(Shape):
    visitor_ids: list[str]


class Error(Shape):
    code: str
    message: str


class ErrorResponse(Shape):
    error: Error
