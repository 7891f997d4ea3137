"""What `connections` finds."""

from dataclasses import dataclass
from typing import Any, Literal

from tracio_client.decision import record_of


@dataclass(frozen=True)
class Link:
    visitor_id: str
    linked_id: str
    source: Literal["backend", "browser", "attempt"]  # a confirmed pair, a browser's claim, or an attempt


@dataclass(frozen=True)
class Graph:
    visitors: list[str]
    accounts: list[str]
    links: list[Link]
    truncated: bool  # a hub was not followed, or there were too many to list


def graph_of(answer: dict[str, Any]) -> Graph:
    links = [record_of(Link, each) for each in answer["links"]]
    return Graph(answer["visitors"], answer["accounts"], links, answer["truncated"])
