"""Confirmed pairs in Redis. Each is there twice: among its visitor's accounts, and among its account's devices."""

from tracio._core.redis.commands import load_script
from tracio._core.redis.rounds import Round
from tracio.base.clock import now_ms
from tracio.decisions.keys import SiteKeys, account_name

MAX_PAIRS = 10_000  # of one visitor or account: the latest are kept, so a count stops there

_PAIR, _UNPAIR = load_script(__package__, "pair.lua"), load_script(__package__, "unpair.lua")


class Pair:
    """A visitor and an account, which may be none. A count's reply is: how many others, and whether this one."""

    def __init__(self, site_keys: SiteKeys, visitor_id: str, linked_id: str | None) -> None:
        self.account = site_keys.digest(account_name(linked_id)) if linked_id else b""
        self.keys = [site_keys.accounts.of_visitor(visitor_id)]
        if linked_id:
            self.keys.append(site_keys.devices.of_digest(self.account))
        self._visitor_id = visitor_id
        self._oldest_ms = now_ms() - site_keys.retention_ms

    def count_accounts(self, round: Round) -> int:
        return round.run(_PAIR, self.keys[0], self.account, self._oldest_ms, is_mirrored=False)

    def count_devices(self, round: Round) -> int:
        return round.run(_PAIR, self.keys[1], self._visitor_id, self._oldest_ms, is_mirrored=False)

    def claim(self, round: Round, timestamp: int, other_accounts: int) -> int:
        """Counts the visitor's accounts, and adds this one if the others are still so many."""
        terms = self._terms(timestamp)
        return round.run(_PAIR, self.keys[0], self.account, *terms, other_accounts, is_mirrored=False)

    def add(self, round: Round, timestamp: int, *, is_claimed: bool = False) -> None:
        terms = self._terms(timestamp)
        if not is_claimed or round.store.is_moving:
            round.run(_PAIR, self.keys[0], self.account, *terms)
        round.run(_PAIR, self.keys[1], self._visitor_id, *terms)

    def remove(self, round: Round, confirmed_until_ms: int) -> None:
        round.run(_UNPAIR, self.keys[0], self.account, confirmed_until_ms)
        round.run(_UNPAIR, self.keys[1], self._visitor_id, confirmed_until_ms)

    def _terms(self, timestamp: int) -> tuple[int, int, int, int]:
        return self._oldest_ms, timestamp, max(timestamp - self._oldest_ms, 1), MAX_PAIRS
