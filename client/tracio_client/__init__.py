"""What a site's backend needs of tracio: the decision, and a few other calls."""

from tracio_client.backend import AsyncBackend, Backend
from tracio_client.decision import Account, Decision, Outcome, Reason, Visitor
from tracio_client.device import Device
from tracio_client.errors import ApiError

__all__ = ["Account", "ApiError", "AsyncBackend", "Backend", "Decision", "Device", "Outcome", "Reason", "Visitor"]
