"""Labels: what turned out to be fraud, and what was legitimate. Every query here blocks, and raises DatabaseError.

An event's label is its verdict, in `event_updates`. An account's are in the table `labels`, by name and with their
notes, for as long as events last. Decisions use only the latest one's copy in `pairs`.
"""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import get_args

import msgspec

from tracio.control.document import Site
from tracio.decisions.history import Row
from tracio.events.query.lookup import updates_of
from tracio.events.query.scope import SCAN, SiteEvents
from tracio.events.query.stored import Key, key_of
from tracio.events.shapes import Decision, LabelName, Review, Shape
from tracio.stores.journal.accounts import without

LABELS: tuple[LabelName, ...] = get_args(LabelName)
UNPROVEN_ACTIONS = ("login_failed", "password_reset")  # for which anyone can name an account

_decode_summary = msgspec.json.Decoder(Decision).decode


class Label(Shape):
    label: LabelName
    author: str
    note: str
    labelled_at: int
    by_verdict: bool = False  # on one of the account's events, which has the note


def may_be_a_strangers(site: Site, decision: Decision) -> bool:
    """Whether it was an attempt to get into the account that did not show who made it."""
    is_held = decision.decision != "allow"
    return decision.action in UNPROVEN_ACTIONS or (is_held and decision.action in site.trust_actions)


def add(events: SiteEvents, linked_id: str, given: Label) -> None:
    events.query("labels/add", None, linked_id=linked_id, given=given, suffix=secrets.randbits(32))


def of_account(events: SiteEvents, linked_id: str) -> list[Label]:
    """Oldest first."""
    found = msgspec.convert(events.query("labels/of_account", SCAN, linked_id=linked_id), list[Label], strict=False)
    for each in found if events.erased_accounts else ():
        each.note = without(
            note := each.note.encode(), events.erased_accounts.cut_from_text(note, each.labelled_at)
        ).decode()
    return found


def with_verdicts(events: SiteEvents, rows: list[Row]) -> list[tuple[Row, Review | None]]:
    keys = [Key(row.visitor_id, row.timestamp, row.suffix) for row in rows]
    updates = [each for each in updates_of(events, keys) if each["field"] == "review"] if rows else []
    reviews = {key_of(each): msgspec.json.decode(each["value"], type=Review) for each in updates}
    return list(zip(rows, map(reviews.get, keys), strict=True))


def of_matches(events: SiteEvents, start_ms: int) -> dict[str, Counter[str]]:
    """By a rule's ID: how many of the decisions that it matched have each label."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in events.query("labels/matches", SCAN, start=start_ms, labels=LABELS):
        counts[row["code"]][row["label"]] = row["total"]
    return counts


class Labels:
    """The latest ones of a whole site."""

    def __init__(self, events: SiteEvents) -> None:
        self._accounts = {row["linked_id"]: row["latest"] for row in events.query("labels/accounts", SCAN)}
        verdicts = events.query("labels/verdicts", SCAN)
        self._verdicts = {(row["timestamp"], row["suffix"]): row["latest"] for row in verdicts}

    def of(self, row: Row) -> str:
        """A decision has its own verdict, or else its account's label, or none."""
        if (verdict := self._verdicts.get((row.timestamp, row.suffix), "")) or not self._accounts:
            return str(verdict)
        return str(self._accounts.get(_decode_summary(row.summary).linked_id, ""))

    def put_on(self, rows: Iterable[Row]) -> list[Row]:
        return [msgspec.structs.replace(row, label=self.of(row)) for row in rows]
