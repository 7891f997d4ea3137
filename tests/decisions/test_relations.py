"""What relations and splits do to decisions, events and erasure, on a running server."""

import copy
import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.decisions.deciding import Decider, outcome, rule
from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tracio._core.redis.kinds import KeyKind
from tracio.stores.journal.erasures import ErasureLog
from tracio.stores.redis.keys import kind_of, pattern

LAPTOP = devices.laptop(0)
FIREFOX = {**LAPTOP, "user_agent": "Mozilla/5.0 (Windows NT 10.0; rv:150.0) Gecko/20100101 Firefox/150.0"}
ONE_TRIAL = rule("one-trial", "visitor.related_accounts > 1", "review")


def nodes(backend):
    return [backend.registry.nodes.client(url, False) for url in backend.registry.vault.current().nodes.values()]


class Storage:
    """A browser's, at one address."""

    def __init__(self, backend, signals=LAPTOP):
        self.backend, self.signals, self.client = backend, signals, backend.server.client(backend.site)
        for node in nodes(backend):  # as if five seconds had passed, or it would share the last newcomer's claim
            for key in node.scan_iter(pattern(backend.site_id), 10_000):
                if kind_of(key) == KeyKind.RESERVATION:
                    node.delete(key)
        self.first = self.visit()

    def visit(self):
        return self.client.identify(self.signals, headers=devices.behind(0))

    def decide(self, account=None, **options):
        return self.backend.decide(self.visit(), linked_id=account, **options)

    def counts(self):
        visitor = self.decide()["visitor"]
        return visitor["accounts"], visitor["related_accounts"]


def play_twins(backend):
    first, second = Storage(backend), Storage(backend)
    assert first.visit().visitor_id == second.visit().visitor_id
    return first, second


def split(backend, result):
    return backend.call(f"/v4/events/{result.event_id}/split", "POST")["visitor_id"]


def test_twins_count_each_others_accounts_once_however_long_the_line(backend):
    first, _ = play_twins(backend)
    line = [Storage(backend) for _ in range(15)]
    for storage, account in ((first, "ann"), (line[1], "ann"), (line[7], "bob")):
        storage.decide(account)
    assert (first.counts(), line[0].counts(), line[-1].counts()) == ((1, 2), (0, 2), (0, 2))
    assert line[-1].decide("bob")["visitor"]["related_accounts"] == 2
    event = backend.event(line[-1].visit())["tracio"]
    assert {"visitor_id": first.first.visitor_id, "reason": "twin"} in event["related"]
    assert "twin_run" in {finding["code"] for finding in event["risk"]}


def test_twins_that_sign_up_at_once_get_one_trial_at_most(backend):
    backend.set_rules(ONE_TRIAL)
    play_twins(backend)
    line = [Storage(backend) for _ in range(6)]
    visits = [storage.visit() for storage in line]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda visit: backend.decide(visit, linked_id=visit.visitor_id), visits))
    allowed = sum(answer["decision"] == "allow" for answer in answers)
    assert line[0].counts()[1] == allowed <= 1


def test_another_browser_counts_and_its_ban_gives_a_review_but_a_copied_token_does_neither(backend):
    chrome = Storage(backend)
    firefox, thief = Storage(backend, FIREFOX), copy.copy(chrome)
    chrome.decide("ann")
    assert firefox.decide("bob")["visitor"] == {"id": firefox.first.visitor_id, "accounts": 1, "related_accounts": 2}
    backend.add_to_list("block", "visitor", chrome.first.visitor_id)
    assert outcome(firefox.decide()) == ("review", "related_blocked")
    assert outcome(chrome.decide()) == ("block", "blocked_visitor")
    thief.signals = devices.android()
    related = backend.event(thief.visit())["tracio"]["related"]
    assert related == [{"visitor_id": chrome.first.visitor_id, "reason": "copied_token"}]
    assert (outcome(thief.decide()), thief.counts()) == (("allow",), (0, 0))


def test_a_twin_that_leaves_takes_its_pairs_and_sheds_no_ban(backend):
    first, second = Storage(backend), Storage(backend)
    for storage, account in ((second, "bob"), (second, "both"), (first, "ann"), (first, "both")):
        storage.decide(account)
    assert second.visit().visitor_id == first.first.visitor_id
    backend.add_to_list("block", "visitor", first.first.visitor_id)
    answer = second.decide("bob")
    assert answer["visitor"]["id"] != first.first.visitor_id
    assert outcome(answer) == ("review", "related_blocked")
    eventually(lambda: (first.counts(), second.counts()) == ((2, 3), (2, 3)))
    assert second.decide("bob")["account"] == {"new_device": False, "devices": 1, "familiar": True, "known": True}
    assert split(backend, second.first) == answer["visitor"]["id"]
    assert (outcome(second.decide()), first.counts(), second.counts()) == (("allow",), (2, 2), (2, 2))


def test_a_split_on_request_gives_a_clean_id_and_the_storages_pairs(backend):
    first, second = Storage(backend), Storage(backend)
    backend.decide(corrected := second.visit(), linked_id="undone"), first.decide("ann")
    backend.patch(corrected, linked_id="bob")
    backend.add_to_list("block", "visitor", first.first.visitor_id)
    new_id = split(backend, second.first)
    assert split(backend, second.first) == new_id != first.first.visitor_id == first.visit().visitor_id
    moved = second.visit()
    assert (moved.visitor_id, backend.event(moved)["tracio"]["related"]) == (new_id, [])
    assert (outcome(second.decide()), first.counts(), second.counts()) == (("allow",), (1, 1), (1, 1))
    assert backend.call("/v4/events", linked_id="bob", total_hits=10)["total_hits"] == 1
    newest_id = split(backend, moved)
    assert (second.visit().visitor_id, second.counts()) == (newest_id, (1, 1))
    assert newest_id in backend.call("/v4/visitors", "DELETE", linked_id="bob")["visitor_ids"]
    assert backend.refusal(f"/v4/events/{Decider(backend.server).visit().event_id}/split", "POST").status == 404


def test_a_split_outlasts_redis_and_a_restart_and_an_erased_visitor_is_named_nowhere(
    start, tmp_path, clickhouse, new_redis
):
    name, redis = f"t{uuid.uuid4().hex}", new_redis()
    options = "--clickhouse", clickhouse.url(name), "--redis", f"a={redis.url}"
    backend = Decider(start(Tracio(tmp_path / "data", *options, workers=1)))
    (node,) = nodes(backend)
    first, second = Storage(backend), Storage(backend)
    second.decide("bob")
    new_id = split(backend, second.first)
    node.flushall()
    (backend.server.data_dir / "erased.index").unlink()
    backend.server.restart()
    eventually(lambda: not second.decide().get("degraded"), tolerate=Exception)
    assert (second.visit().visitor_id, second.counts(), first.counts()) == (new_id, (1, 1), (0, 0))

    owner = Storage(backend, devices.laptop(1))
    other = Storage(backend, devices.laptop(1) | {"user_agent": FIREFOX["user_agent"]})
    erased_id, named = owner.first.visitor_id, f"SELECT sum(length(related)) FROM {name}.events"
    assert backend.event(other.first)["tracio"]["related"] == [{"visitor_id": erased_id, "reason": "same_machine"}]
    eventually(lambda: clickhouse.query(named) == [(1,)])
    backend.call(f"/v4/visitors/{erased_id}", "DELETE")
    assert backend.event(other.first)["tracio"]["related"] == backend.event(other.visit())["tracio"]["related"] == []
    eventually(lambda: not ErasureLog(backend.server.data_dir).unpurged())
    assert clickhouse.query(named) == [(0,)]
    for key in node.scan_iter(pattern(backend.site_id)):
        members = {b"hash": node.hkeys, b"zset": lambda key: node.zrange(key, 0, -1)}.get(node.type(key))
        assert not members or erased_id.encode() not in b"".join(members(key)), key


def test_relations_come_back_from_the_events_after_a_loss(backend):
    chrome, firefox = Storage(backend), Storage(backend, FIREFOX)
    chrome.decide("ann")
    assert firefox.counts() == (0, 1)
    waiting, redis = firefox.visit(), backend.server.private_redis()
    redis.delete(*redis.keys(f"t?:{backend.site_id:08x}:*"))
    assert backend.decide(waiting)["visitor"]["related_accounts"] == 1
