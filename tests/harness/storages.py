"""The storages behind a site's events, which no route shows."""

from tests.harness.processes import eventually
from tests.harness.server import Site, Tracio
from tracio._core.events.event_id import EventIds
from tracio._core.identity.storages import revocation_key
from tracio._core.identity.verdicts import find_verdict, read_verdict, verdict_command
from tracio.base.clock import now_ms
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.events.query.stored import Stored
from tracio.stores.journal.entries import Kind, outliving_tokens
from tracio.stores.journal.store import Journal


class Storages:
    def __init__(self, server: Tracio, site: Site) -> None:
        control = Registry(Settings(data_dir=str(server.data_dir))).vault.current()
        (self._site,) = (each for each in control.sites if each.name == site.name)
        self._ids, self._journal = EventIds(self._site.hash_key), Journal(server.data_dir)
        self._redis = server.private_redis()

    def verdict(self, event_id: str) -> Stored:
        key = self._ids.parse(event_id)
        assert key
        command = verdict_command(self._site.id, *key)
        verdict = eventually(lambda: find_verdict(self._redis.execute_command(*command), *key))
        return read_verdict(Stored, self._ids, key[0], verdict)[0]

    def revoke(self, event_id: str) -> Stored:
        row = self.verdict(event_id)
        key = revocation_key(self._ids, row.lineage)
        self._journal.put(Kind.REVOCATION, self._site.id, key, b"", outliving_tokens(now_ms()))
        return row

    def lose_redis(self, kinds: str = "?") -> None:
        """Deletes this site's keys, or those with some letters of cext/redis/kinds.py."""
        for key in self._redis.scan_iter(f"t{kinds}:{self._site.id:08x}:*", count=10_000):
            self._redis.delete(key)
