"""What `tracio webhook test` sends: a made-up event or decision, whose event ID no site knows."""

import asyncio
import os

import msgspec

from tracio._core.events.event_id import EventIds
from tracio.base.clock import now_ms
from tracio.control.document import Webhook
from tracio.events.present.event import event_of
from tracio.events.query.stored import Stored
from tracio.webhooks.post import new_session, post

VISITOR_ID = "0" * 20


def send_sample(webhook: Webhook) -> str:
    """Returns why it failed, or nothing. The webhook's filter is not asked."""

    async def send() -> str:
        async with new_session() as session:
            return await post(session, webhook, f"test-{os.urandom(8).hex()}", _sample(webhook.decisions))

    return asyncio.run(send())


def _sample(is_decision: bool) -> bytes:
    row = Stored(VISITOR_ID, now_ms(), 0, "192.0.2.1", match="new", joined="new", degraded=False, confidence=1.0)
    row.claimed_tags = '{"tracio_test":true}'
    event = event_of(EventIds(os.urandom(32)), row)
    visitor = {"id": VISITOR_ID, "accounts": 0, "related_accounts": 0}
    answer = {"decision": "allow", "reasons": [], "shadow": [], "first_use": True, "visitor": visitor, "account": None}
    return msgspec.json.encode(answer | {"event": event} if is_decision else event)
