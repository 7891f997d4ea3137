"""Decisions on two hosts, and while a store is down, emptied or changed."""

from tests.decisions.deciding import ONE_TRIAL, Decider, codes, outcome, rule
from tests.decisions.test_steps import at_once
from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse, ClusterNode, form_cluster
from tests.releases.test_upgrade import released


def joining(first, data_dir):
    host = Tracio(data_dir, *first.flags[4:], workers=1)
    host.environment = {"TRACIO_SECRET_FILE": str(first.data_dir / "secret")}
    return host


def test_two_hosts_decide_as_one_through_outages(start, tmp_path, new_redis):
    (tmp_path / "clickhouse").mkdir()
    redis, clickhouse = new_redis(), start(ClickHouse(tmp_path / "clickhouse"))
    one = start(Tracio(tmp_path / "one", "--redis", f"a={redis.url}", "--clickhouse", clickhouse.url("d"), workers=1))
    backend = Decider(one)
    backend.set_rules(ONE_TRIAL)
    two = start(joining(one, tmp_path / "two"))
    assert backend.accounts(host=two) == 0

    clickhouse.kill()
    visits = list(zip([backend.visit() for _ in range(20)], [one, two] * 10, strict=True))
    answers = at_once(lambda at: backend.decide(at[0], host=at[1], linked_id=at[0].event_id, action="signup"), visits)
    assert sorted(map(outcome, answers)) == [("allow",)] + [("block", "one-trial")] * 19
    assert not any("degraded" in answer for answer in answers)
    visit = backend.visit()
    assert sum(at_once(lambda host: backend.decide(visit, host=host)["first_use"], [one, two] * 10)) == 1
    backend.add_to_list("block", "account", "foe")
    eventually(lambda: outcome(backend.decide(backend.visit(), host=two, linked_id="foe", confirm=False))[0] == "block")

    for route in ("/v4/accounts", "/v4/visitors"):
        assert backend.refusal(route, "DELETE", linked_id="foe", dry_run="true").status == 503

    lost = backend.visit()
    redis.kill()
    assert {backend.post(lost, host=host).status_code for host in (one, two)} == {503}
    assert outcome(backend.decide("forged")) == ("block", "unknown_event")
    redis.start()
    answer = eventually(lambda: (response := backend.post(backend.visit())).is_success and response.json())
    assert (answer["degraded"], answer["visitor"]["accounts"]) == (True, 0)
    assert backend.post(lost).status_code == 503

    clickhouse.start()
    eventually(lambda: all(host.metrics()["tracio_spool_bytes"] == 0 for host in (one, two)), 60)
    assert backend.decide(lost, host=two)["first_use"]
    assert outcome(backend.decide(visit)) == ("block", "already_used")
    eventually(lambda: backend.accounts() == backend.accounts(host=two) == 1, 90)


def test_pairs_and_used_events_follow_the_ring_and_a_lost_node_is_refilled(start, tmp_path, new_redis):
    first, second = new_redis(), new_redis()
    backend = Decider(server := start(Tracio(tmp_path / "data", "--redis", f"a={first.url}", workers=1)))
    backend.set_rules(rule("again", "visitor.decisions.one_hour > 1", shadow=True))
    used = [backend.visit(device) for device in range(12)]
    answers = [backend.decide(visit, key="k", linked_id="shared") for visit in used]
    server.cli("ring", "add", f"b={second.url}")
    assert {key[:2] for key in second.stored("t[yuaw]:*")} == {b"ty", b"tu", b"ta", b"tw"}
    assert [backend.decide(visit, key="k", linked_id="shared") for visit in used] == answers
    assert [codes(backend.decide(backend.visit(device)), "shadow") for device in range(12)] == [["again"]] * 12

    def counts():
        assert [backend.accounts(device) for device in range(12)] == [1] * 12
        return backend.sign_up(0, "shared")["account"]["devices"]

    assert counts() == 12
    second.client.flushall()
    assert counts() == 12
    second.kill()
    server.cli("ring", "remove", "b", "--lost")
    assert counts() == 12


def test_decisions_work_on_a_cluster_and_an_emptied_primary_is_refilled(start, tmp_path, tmp_path_factory):
    nodes = [start(ClusterNode(tmp_path_factory.mktemp("node"))) for _ in range(2)]
    form_cluster(nodes, [])
    backend = Decider(start(Tracio(tmp_path / "data", "--redis-cluster", nodes[0].url, workers=1)))
    backend.set_rules(ONE_TRIAL)
    assert {outcome(backend.sign_up(device, "first")) for device in range(10)} == {("allow",)}
    nodes[1].client.flushall()
    assert [backend.accounts(device) for device in range(10)] == [1] * 10
    assert {outcome(backend.sign_up(device, "second")) for device in range(10)} == {("block", "one-trial")}


def test_pairs_that_0_1_0_stored_count_after_an_upgrade_and_decisions_after_a_restore(start, tmp_path):
    server = start(released(tmp_path / "data"))
    backend = Decider(server, server.add_site())
    backend.patch(backend.visit(), linked_id="patched")
    waiting = backend.visit(linked_id="claimed")
    server.stop()
    server.program = Tracio(server.data_dir).program
    server.start()
    assert backend.accounts() == 1
    assert backend.decide(waiting, linked_id="decided")["visitor"]["accounts"] == 2
    server.cli("backup", tmp_path / "backup.tar.gz")
    server.stop()
    server.data_dir = tmp_path / "restored"
    server.cli("restore", tmp_path / "backup.tar.gz")
    server.start()
    assert backend.call("/v4/decisions")["decisions"][0]["event_id"] == waiting.event_id
    assert backend.accounts() == 2
