"""What was acknowledged holds after each loss, or the answer says that it is degraded."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from tests.decisions.deciding import Decider, outcome, rule
from tests.harness import losses
from tests.harness.processes import eventually, freeze
from tests.harness.proxies import Relay
from tracio.stores.journal.erasures import ErasureLog

MARKS = {
    losses.a_replica_that_lagged_takes_over: [pytest.mark.extended],
    losses.a_host_with_unsent_decisions_returns_after_redis_was_emptied: [pytest.mark.extended],
    losses.the_disk_is_full_and_then_redis_emptied: [pytest.mark.extended, pytest.mark.mounts],
}


@pytest.mark.parametrize("loss", [pytest.param(each, marks=MARKS.get(each, ())) for each in losses.LOSSES])
def test_no_answer_is_wrong_in_silence_and_no_decision_is_lost(tmp_path, clickhouse, loss):
    with ExitStack() as stack:
        promises = loss(losses.Scene(stack, tmp_path, clickhouse, size=4))
        assert (promises.wrong, promises.unrecorded()) == ([], 0)
        assert promises.checks["right"] >= 2 * len(promises.allowed) >= 8


@pytest.fixture
def scene(tmp_path, clickhouse):
    with ExitStack() as stack:
        yield losses.Scene(stack, tmp_path, clickhouse, size=1)


@pytest.mark.extended
def test_what_was_erased_stays_so_when_redis_rolls_back(scene):
    node = scene.redis("redis")
    backend = Decider(server := scene.host("one", node.port))
    assert backend.accounts() == 0
    backend.sign_up(0, "ann")
    erased_id = backend.sign_up(1, "bob")["visitor"]["id"]
    node.client.save()
    backend.call("/v4/accounts", "DELETE", linked_id="ann")
    backend.call(f"/v4/visitors/{erased_id}", "DELETE")
    eventually(lambda: not ErasureLog(server.data_dir).waiting().total, 60)
    node.kill()
    node.start()
    assert backend.accounts() == 0
    assert backend.sign_up(0, "ann")["account"] == {"new_device": True, "devices": 1, "familiar": False, "known": False}
    assert node.client.hkeys(f"tp:{backend.site_id:08x}:{erased_id}") == [b"x"]

    tables = "decisions", "event_links", "event_updates"  # as when the site's retention has passed
    visitor_id = backend.sign_up(2, "cy")["visitor"]["id"]
    assert backend.call("/v4/devices", linked_id="cy")["devices"]
    scene.clickhouse.query(*(f"TRUNCATE TABLE {scene.database}.{table}" for table in tables))
    assert backend.call("/v4/visitors", "DELETE", linked_id="cy")["visitor_ids"] == [visitor_id]


@pytest.mark.extended
def test_trust_that_a_thief_earned_while_degraded_is_withdrawn(scene):
    node, relay = scene.redis("redis"), scene.stack.enter_context(Relay(scene.redis("not-clickhouse").port))
    backend = Decider(one := scene.host("one", node.port))
    backend.set_rules(rule("new-device", "action == 'login' && account.new_device", "review"))
    assert backend.accounts() == 0
    two = scene.host("two", node.port, "--secret-file", one.data_dir / "secret", clickhouse_port=relay.port)
    backend.sign_up(0, "ann", host=two)
    two.stop()
    node.client.flushall()

    def log_in(device):
        return backend.decide(backend.visit(device), linked_id="ann", action="login")

    assert eventually(lambda: backend.sign_up(1, "ann"), tolerate=Exception)["degraded"]
    assert eventually(lambda: outcome(answer := log_in(1)) == ("allow",) and answer, 60)["degraded"]
    relay.target_port = scene.clickhouse.port
    two.start()
    assert backend.accounts() == 1
    assert (outcome(log_in(0)), outcome(log_in(1))) == (("allow",), ("review", "new-device"))


@contextmanager
def admin_stopped(server):
    """So that nothing is restored meanwhile."""
    freeze(pid := server.children()["admin"])
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def forget(backend, kinds):
    redis = backend.server.private_redis()
    redis.delete(*redis.keys(f"t[{kinds}]:{backend.site_id:08x}:*"))


def test_a_loss_between_two_round_trips_is_noticed(backend, server):
    backend.sign_up(0, "ann")
    backend.event(visit := backend.visit(1))
    forget(backend, "y")  # so that the decider asks for the event after its first trip
    with ThreadPoolExecutor(1) as background:
        with admin_stopped(server):
            answer = background.submit(backend.decide, visit, linked_id="ann")
            eventually(lambda: server.private_redis().exists(f"tu:{backend.site_id:08x}:{visit.visitor_id}"))
            forget(backend, "adtf")
        assert answer.result()["account"]["known"] or answer.result()["degraded"]


@pytest.mark.extended
def test_trust_waits_for_the_record_after_a_loss_and_not_for_a_new_counter(backend, server):
    def is_trusted_at_once(device, account):
        first, again = (backend.sign_up(device, account) for _ in range(2))
        assert first["degraded"]
        return not again["account"]["new_device"]

    backend.sign_up(0, "ann")
    with admin_stopped(server):
        backend.set_rules(rule("busy", "visitor.decisions.one_day > 99"))
        assert is_trusted_at_once(1, "bob")
        forget(backend, "f")
        assert not is_trusted_at_once(2, "cy")
    eventually(lambda: not backend.sign_up(2, "cy", confirm=False)["account"]["new_device"], 60)
