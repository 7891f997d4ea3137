"""A visitor's twins and other browsers, whose accounts and block entries count in its decisions."""

from tracio._core.identity.relations import UNCOUNTED_FROM, member_of
from tracio._core.redis.rounds import Round
from tracio.base.clock import now_ms
from tracio.decisions.keys import SiteKeys

MAX_RELATIVES = 128
MAX_TWINS_FOLLOWED = 8  # the earliest, among which are those that the line of twins began with
MAX_ACCOUNTS_READ = 100  # of each relative, the latest
MAX_OWN_ACCOUNTS_READ = 1_000

_TWIN = member_of("twin", "")


def read_relations(keys: SiteKeys, round: Round, visitor_id: str) -> int:
    """The earliest, so that making more cannot push one out."""
    key = keys.relations.of_visitor(visitor_id)
    return round.read("ZRANGEBYSCORE", key, 0, UNCOUNTED_FROM, "LIMIT", 0, MAX_RELATIVES)


class Relatives:
    def __init__(self, keys: SiteKeys, visitor_id: str, relations: list[bytes]) -> None:
        self._site_keys = keys
        self._visitor_id = visitor_id
        self.twins = _twins(relations)
        self.ids = list(dict.fromkeys(member[1:].decode() for member in relations))

    @property
    def keys(self) -> list[bytes]:
        return [self._site_keys.accounts.of_visitor(each) for each in self.ids]

    async def add_twins_of_twins(self) -> None:
        """A new ID names only a few of a long line, but always those that it began with, which know the rest."""
        round = self._site_keys.round()
        for twin in self.twins[:MAX_TWINS_FOLLOWED]:
            read_relations(self._site_keys, round, twin)
        further = [twin for relations in await round for twin in _twins(relations) if twin != self._visitor_id]
        self.ids = list(dict.fromkeys(self.ids + further))[: 2 * MAX_RELATIVES]

    async def count_accounts(self, decided: bytes) -> int:
        """Theirs that are neither the visitor's own nor the one being decided."""
        keys, round = self._site_keys, self._site_keys.round()
        own_key, oldest_ms = keys.accounts.of_visitor(self._visitor_id), now_ms() - keys.pair_ms
        for key in (own_key, *self.keys):
            limit = MAX_OWN_ACCOUNTS_READ if key is own_key else MAX_ACCOUNTS_READ
            round.read("ZREVRANGEBYSCORE", key, "+inf", oldest_ms, "LIMIT", 0, limit)
        own, *theirs = await round
        return len({account for accounts in theirs for account in accounts} - {*own, decided})


def _twins(relations: list[bytes]) -> list[str]:
    return [member[1:].decode() for member in relations if member.startswith(_TWIN)]
