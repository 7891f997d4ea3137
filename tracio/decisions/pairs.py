"""Pairs and trust in Redis. All the keys are sorted sets, and most scores are the times of confirming events.

ACCOUNTS  of a visitor: the digests of its confirmed accounts
DEVICES   of an account: its confirmed visitors
TRUST     of an account: its trusted storages, the member KNOWN, and its mailboxes. It does not expire.
MAILBOX   of a mailbox: its known accounts. It does not expire.
LABELS    of a site: its labelled accounts, with scores from `label_score`
"""

from typing import Any, NamedTuple

from tracio._core.redis.commands import load_script
from tracio._core.redis.rounds import Round
from tracio.base.clock import now_ms
from tracio.decisions.keys import SiteKeys

MAX_PAIRS = 10_000  # of one visitor or account: the latest are kept, so a count stops there
KNOWN = b""
MAILBOX = b"@"  # and its digest
KNOWN_SCORE = 1 << 48  # added to its time, so that it is never the oldest

_PAIR, _UNPAIR = load_script(__package__, "pair.lua"), load_script(__package__, "unpair.lua")


class Side(NamedTuple):
    """A visitor's accounts, or an account's visitors."""

    others: int
    has_pair: int


class Account(NamedTuple):
    visitors: Side
    is_known: bool
    is_trusted: bool  # the storage that was asked about


def make_known(keys: SiteKeys, round: Round, account: bytes, timestamp: int, mailbox: bytes = b"") -> None:
    members = (KNOWN, KNOWN_SCORE + timestamp, MAILBOX + mailbox) if mailbox else (KNOWN,)
    round.write("ZADD", keys.trust.of_digest(account), b"GT", KNOWN_SCORE + timestamp, *members)
    if mailbox:
        round.write("ZADD", keys.mailboxes.of_digest(mailbox), b"GT", timestamp, account)


def label_score(version_us: int, is_fraud: bool) -> int:
    """The latest label has the highest."""
    return 2 * version_us + is_fraud


def set_label(keys: SiteKeys, round: Round, account: bytes, version_us: int, is_fraud: bool) -> None:
    round.write("ZADD", keys.labels, b"GT", label_score(version_us, is_fraud), account)


class Pair:
    """A visitor and an account's digest, either of which may be empty. A `read` returns the place of its replies."""

    def __init__(self, keys: SiteKeys, visitor_id: str, account: bytes) -> None:
        self.account = account
        self._visitor_id = visitor_id
        self._accounts = keys.accounts.of_visitor(visitor_id) if visitor_id else b""
        self._devices, self._trust = keys.devices.of_digest(account), keys.trust.of_digest(account)
        self._oldest_ms = now_ms() - keys.pair_ms

    @property
    def keys(self) -> list[bytes]:
        return [self._accounts] * bool(self._visitor_id) + [self._devices, self._trust] * bool(self.account)

    def read_accounts(self, round: Round) -> int:
        return self._read_side(round, self._accounts, self.account)

    def read_account(self, round: Round, storage: int) -> int:
        place = self._read_side(round, self._devices, self._visitor_id)
        round.read("ZMSCORE", self._trust, KNOWN, storage.to_bytes(8))
        return place

    def side_in(self, replies: list[Any], place: int) -> Side:
        has_pair = self._is_current(replies[place + 1])
        return Side(max(replies[place] - has_pair, 0), has_pair)

    def account_in(self, replies: list[Any], place: int) -> Account:
        known, trusted = replies[place + 2]
        return Account(self.side_in(replies, place), known is not None, self._is_current(trusted))

    def claim(self, round: Round, timestamp: int, other_accounts: int) -> int:
        """Adds the visitor's side if its other accounts are still so many. The reply is a Side."""
        return round.run(
            _PAIR, self._accounts, self.account, *self._terms(timestamp), other_accounts, is_mirrored=False
        )

    def add(self, round: Round, timestamp: int, *, is_claimed: bool = False) -> None:
        terms = self._terms(timestamp)
        if not is_claimed or round.store.is_moving:
            round.run(_PAIR, self._accounts, self.account, *terms)
        round.run(_PAIR, self._devices, self._visitor_id, *terms)

    def remove(self, round: Round, confirmed_until_ms: int) -> None:
        round.run(_UNPAIR, self._accounts, self.account, confirmed_until_ms)
        round.run(_UNPAIR, self._devices, self._visitor_id, confirmed_until_ms)

    def trust(self, round: Round, storage: int, timestamp: int) -> None:
        round.run(_PAIR, self._trust, storage.to_bytes(8), timestamp, self._oldest_ms, MAX_PAIRS, 0)

    def distrust(self, round: Round, storage: int, trusted_until_ms: int) -> None:
        round.run(_UNPAIR, self._trust, storage.to_bytes(8), trusted_until_ms)

    def _read_side(self, round: Round, key: bytes, member: bytes | str) -> int:
        place = round.read("ZCOUNT", key, self._oldest_ms, b"+inf")
        round.read("ZSCORE", key, member)
        return place

    def _is_current(self, score: bytes | None) -> bool:
        return score is not None and float(score) >= self._oldest_ms

    def _terms(self, timestamp: int) -> tuple[int, int, int, int]:
        return timestamp, self._oldest_ms, MAX_PAIRS, max(timestamp - self._oldest_ms, 1)
