"""What the fake remembers. Pairs and trust are read from the events that confirmed them."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tracio_client.decision import Account, Email, Visitor

TRUST_ACTION = "login"


@dataclass
class Event:
    id: str
    timestamp: int
    visitor_id: str
    storage: str
    ip_address: str
    is_used: bool = False
    mailbox: str | None = None  # that its decision named
    linked_id: str | None = None  # that it confirmed
    is_trusted: bool = False
    fields: dict[str, Any] = field(default_factory=dict)

    def shown(self) -> dict[str, Any]:
        own = {"event_id": self.id, "timestamp": self.timestamp, "ip_address": self.ip_address, "replayed": False}
        linked = {"linked_id": self.linked_id} if self.linked_id else {}
        return own | {"identification": {"visitor_id": self.visitor_id}} | linked | self.fields


class Site:
    def __init__(self) -> None:
        self.events: dict[str, Event] = {}  # and decisions without one, which have no visitor
        self.browsers: dict[str, Event] = {}  # each one's latest
        self.revoked: set[str] = set()
        self.known: dict[str, set[str]] = {}  # with their mailboxes
        self.labels: dict[str, str] = {}

    def add_event(self, visitor_id: str, storage: str, ip_address: str) -> Event:
        now = time.time_ns() // 1_000_000
        event = Event(f"{now}.{secrets.token_urlsafe(32)}", now, visitor_id, storage, ip_address)
        self.events[event.id] = event
        return event

    def ties(self) -> Iterator[Event]:
        return (event for event in self.events.values() if event.linked_id and event.visitor_id)

    def ties_of(self, linked_id: str) -> list[Event]:
        return [event for event in self.ties() if event.linked_id == linked_id]

    def confirm(self, event: Event, linked_id: str, *, is_trusted: bool) -> None:
        event.linked_id, event.is_trusted = linked_id, is_trusted
        self.known.setdefault(linked_id, set()).update([event.mailbox] if event.mailbox else [])

    def revoke(self, ties: list[Event]) -> None:
        for event in ties:
            self.revoked.add(event.storage)
            event.linked_id = None

    def visitor(self, event: Event, linked_id: str | None) -> Visitor:
        confirmed = {tie.linked_id or "" for tie in self.ties() if tie.visitor_id == event.visitor_id}
        count = len(confirmed | ({linked_id} if linked_id else set()))
        return Visitor(event.visitor_id, count, count, sum(self.labels.get(each) == "fraud" for each in confirmed))

    def account(self, event: Event, linked_id: str) -> Account:
        ties, is_known = self.ties_of(linked_id), linked_id in self.known
        visitors = {tie.visitor_id for tie in ties}
        is_trusted = event.storage in {tie.storage for tie in ties if tie.is_trusted} - self.revoked
        devices = len(visitors) if is_trusted else max(len(visitors), is_known) + 1
        return Account(not is_trusted, devices, event.visitor_id in visitors, is_known)

    def email(self, address: str, linked_id: str | None) -> Email:
        mailbox = address.strip().lower()
        others = sum(mailbox in mailboxes for account, mailboxes in self.known.items() if account != linked_id)
        return Email(mailbox, mailbox.rpartition("@")[2], False, others + 1)


def new_id() -> str:
    return secrets.token_hex(10)
