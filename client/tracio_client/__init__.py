"""What a site's backend needs of tracio: the decision, and a few other calls."""

from tracio_client.backend import AsyncBackend, Backend
from tracio_client.decision import Account, Decision, Email, Fact, Outcome, Reason, Visitor
from tracio_client.device import Device
from tracio_client.errors import ApiError
from tracio_client.graph import Graph, Link

__all__ = [
    "Account",
    "ApiError",
    "AsyncBackend",
    "Backend",
    "Decision",
    "Device",
    "Email",
    "Fact",
    "Graph",
    "Link",
    "Outcome",
    "Reason",
    "Visitor",
]
