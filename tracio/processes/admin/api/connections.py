"""The route that gives the subgraph around a visitor or an account."""

from typing import Annotated

from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from tracio.decisions.graph.links import Links, Node, Source, names_of
from tracio.decisions.graph.subgraph import MAX_DEPTH, subgraph_around
from tracio.events.query.scope import SiteEvents
from tracio.events.shapes import Shape
from tracio.processes.admin.api.events import json_response
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.inputs import SubjectQuery, bad, parameters
from tracio.processes.admin.state import admin_of


class Around(SubjectQuery):
    depth: Annotated[int, Meta(ge=1, le=MAX_DEPTH, description="steps from visitor to account or back")] = 2
    claimed: Annotated[bool, Meta(description="also follow the linked IDs that browsers gave")] = False
    attempted: Annotated[bool, Meta(description="also follow accounts that a decision named and did not confirm")] = (
        False
    )

    def start(self) -> Node:
        if bool(self.visitor_id) == bool(self.linked_id):
            raise bad("visitor_id or linked_id", "is required, and only one of them")
        return Node("visitor", self.visitor_id) if self.visitor_id else Node("account", self.linked_id or "")


class Connection(Shape):
    visitor_id: str
    linked_id: str
    source: Annotated[Source, Meta(description="a confirmed pair, an attempt, or a browser's claim")]


class Connections(Shape):
    visitors: list[str]
    accounts: list[str]
    links: list[Connection]
    truncated: Annotated[bool, Meta(description="a hub was not followed, or there are too many to list")]


async def connections(request: Request, events: SiteEvents) -> Response:
    admin, asked = admin_of(request), parameters(request, Around)
    start = asked.start()
    await caught_up(admin)
    subgraph = await admin.scans.run(
        subgraph_around, Links(events, asked.claimed, asked.attempted).of, start, asked.depth
    )
    links = [Connection(link.visitor_id, link.linked_id, link.source) for link in subgraph.links.values()]
    visitors, accounts = names_of(subgraph.steps, "visitor"), names_of(subgraph.steps, "account")
    return json_response(Connections(visitors, accounts, links, subgraph.is_truncated))
