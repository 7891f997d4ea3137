"""Fingerprint's `rule_action`: what the lists and rules would say of an event."""

import asyncio

import msgspec

from tracio._core.decisions.request import preview
from tracio.decisions.devices import device_id
from tracio.decisions.keys import SiteKeys
from tracio.decisions.lists.matcher import Matcher
from tracio.decisions.rules.stored import rules_of
from tracio.decisions.shapes import Question
from tracio.decisions.sources import Sources
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Stored
from tracio.events.shapes import RuleAction
from tracio.processes.admin.state import Admin
from tracio.stores.journal.entries import Kind
from tracio.stores.journal.store import Journal

RESTORE_WAIT_S = 2.5


class _Record:
    def __init__(self, admin: Admin, events: SiteEvents, event: Stored) -> None:
        self._admin, self._site, self._event = admin, events.site, event

    async def load_event(self, event_id: str) -> Stored:
        return self._event

    async def await_restore(self) -> None:
        await asyncio.wait([self._admin.restorer.restore(self._site.id)], timeout=RESTORE_WAIT_S)
        await self._admin.restorer.await_counters(self._site.id, RESTORE_WAIT_S)

    async def await_splits(self, visitor_id: str) -> None:
        await self._admin.pair_changes.settle_splits(self._site, visitor_id)


async def rule_action(admin: Admin, events: SiteEvents, event: Stored, ruleset_id: str) -> RuleAction:
    """The action and the account are those that the backend has named for this event, if it has."""
    directory = admin.registry.settings.directory

    def is_revoked(keys: SiteKeys, storage: int) -> bool:
        return bool(Journal(directory).get(Kind.REVOCATION, keys.site.id, [device_id(keys.site, storage)]))

    action = msgspec.json.decode(event.updates.get("decision", "{}")).get("action")
    question = Question(events.ids.format(*event.key), event.updates.get("linked_id") or None, action)
    keys, sources = await admin.keys.of(events.site.id), Sources(Matcher(directory), is_revoked)
    ruling = await preview(keys, sources, _Record(admin, events, event), event.key, question)
    if ruling.decision != "block":
        return RuleAction(ruleset_id, "allow")
    conditions = {rule.id: rule.when for rule in rules_of(keys.site).rules}
    return RuleAction(ruleset_id, "block", code := ruling.reasons[0].code, conditions.get(code))
