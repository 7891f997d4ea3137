"""A host's journal and one of its workers, without the server around them."""

from tracio.base.clock import now_ms
from tracio.stores.journal.erasures import Erasure, ErasureLog
from tracio.stores.journal.exchange import Exchange
from tracio.stores.journal.follower import Follower
from tracio.stores.journal.store import Journal
from tracio.stores.journal.stream import Stream

KEY = bytes(32)


def stream_of(client):
    return Stream(client, KEY)


def erasures(count, first=0, age_ms=0):
    at = now_ms() - age_ms
    return [Erasure(1, f"{number:020}", at) for number in range(first, first + count)]


class Host:
    def __init__(self, directory):
        directory.mkdir(exist_ok=True)
        self.directory = directory
        self.log, self.journal, self.worker = ErasureLog(directory), Journal(directory), Follower(directory)
        self.exchange = Exchange(self.journal, KEY)

    def refused(self, candidates):
        self.worker.follow()
        return [each for each in candidates if self.worker.erased.has(each.site_id, each.visitor_id)]

    def entries(self):
        return sorted(entry for _, entry in self.journal.since(0, 10**6))


def settle(hosts, *clients, rounds=4):
    for _ in range(rounds):
        for host in hosts:
            for client in clients:
                host.exchange(client)
