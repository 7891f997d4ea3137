"""What decisions keep of events in Redis."""

from tests.harness import devices
from tests.harness.storages import Storages
from tests.harness.wire import Wire, request


def batches(server, backend):
    redis = server.private_redis()
    return {key: redis.get(key) for key in redis.scan_iter(f"ty:{backend.site_id:08x}:*", count=10_000)}


def test_visits_that_overlap_share_keys_that_expire_and_each_has_its_own_verdict(server, backend):
    clients = [server.client(backend.site) for _ in range(4)]
    first = [client.identify(devices.laptop(number)) for number, client in enumerate(clients)]
    bodies = [client.seal(devices.laptop(number)) for _ in range(40) for number, client in enumerate(clients)]
    with Wire(server.port) as wire:
        wire.send(b"".join(request(backend.site, body) for body in bodies))
        answers = [wire.read().json for _ in bodies]
    storages = Storages(server, backend.site)
    verdicts = [storages.verdict(answer["event_id"]) for answer in answers]
    assert [each.first_seen_at for each in verdicts] == [each.first_seen_at for each in first] * 40
    assert len({each.suffix for each in verdicts}) == len(bodies) > 1.2 * len(batches(server, backend))
    assert all(600 < server.private_redis().ttl(key) <= 660 for key in batches(server, backend))


def test_an_erased_visitors_verdicts_are_overwritten(server, backend):
    kept = backend.visit(0)
    others = batches(server, backend)
    gone = [backend.visit(1) for _ in range(3)]
    backend.call(f"/v4/visitors/{gone[0].visitor_id}", "DELETE")
    left = [value for key, value in batches(server, backend).items() if key not in others]
    assert left and all(value[6 : 6 + value[0]] == bytes(value[0]) for value in left)
    assert backend.decide(kept)["decision"] == "allow"
