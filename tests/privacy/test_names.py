"""An erased account's name, after each feature that stores one: hidden on every host at once, and then in no file."""

import json

import pytest

from tests.decisions.deciding import Decider, rule
from tests.harness.disks import files_with
from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.processes.admin.analyst import Analyst
from tests.webhooks.receiver import Receiver
from tracio.control.webhooks import add_webhook

ANN = "ann-q7x@example.com"


def use_every_feature(backend, analyst):
    """Returns the events that stay, being another account's or nobody's."""
    backend.set_rules(rule("held", 'action == "held"', "review"))
    backend.server.await_workers(backend.server.revision)
    backend.decide(own := backend.visit(1, linked_id=ANN), key="a key", linked_id=ANN)
    backend.decide(held := backend.visit(1), key="a key", linked_id=ANN, action="held")
    backend.decide(corrected := backend.visit(1, linked_id=ANN), linked_id="bob")
    backend.decide(corrected, linked_id=ANN)  # refused, as used
    backend.patch(backend.visit(2), linked_id=ANN)
    backend.add_to_list("trust", "account", ANN)
    entry = {"list": "block", "kind": "visitor", "value": backend.visit(3).visitor_id, "note": f"used by {ANN}"}
    backend.call("/v4/lists", "POST", entry)
    eventually(lambda: held.event_id in analyst.get("/reviews").text)
    analyst.submit("/reviews", event_id=held.event_id, verdict="fraud", note=f"{ANN} again").raise_for_status()
    assert all(ANN in json.dumps(backend.event(each)) for each in (own, held, corrected))
    return held, corrected


def assert_hidden(backend, analyst, kept):
    for event in kept:
        assert ANN not in json.dumps(backend.call(f"/v4/events/{event.event_id}"))
        assert ANN not in analyst.text(f"/events/{event.event_id}")
    assert ANN not in analyst.text(f"/visitors/{kept[0].visitor_id}")
    assert ANN not in json.dumps([backend.call("/v4/events"), backend.call("/v4/decisions")])


def test_it_leaves_the_data_directory_and_no_webhook_carries_it(start, tmp_path):
    backend, receiver = Decider(server := start(Tracio(tmp_path / "data", workers=1))), start(Receiver(500))
    for decisions in (False, True):
        backend.registry.edit(lambda c, d=decisions: add_webhook(c, backend.site.name, receiver.url, decisions=d))
    kept = use_every_feature(backend, analyst := start(Analyst(server, backend.site.secret_key)))
    eventually(lambda: files_with(server.data_dir / "webhooks", ANN))
    assert files_with(server.data_dir / "redis", "tracio:entries") and not files_with(server.data_dir / "redis", ANN)

    backend.call("/v4/accounts", "DELETE", linked_id=ANN)
    assert_hidden(backend, analyst, kept)
    backend.call("/v4/export", linked_id=ANN)
    receiver.status = 200
    eventually(lambda: "purged erased accounts" in server.log, 60)
    assert_hidden(backend, analyst, kept)
    eventually(
        lambda: all(path.is_relative_to(server.data_dir / "clickhouse") for path in files_with(server.data_dir, ANN))
    )
    assert [entry["note"] for entry in backend.call("/v4/lists")["entries"]] == ["used by [erased]"]
    receiver.wait_for(kept[0].event_id)
    assert not [post for post in receiver.posts if post.status == 200 and ANN.encode() in post.body]


@pytest.mark.extended
def test_another_host_hides_it_as_soon_as_the_erasure_is_answered(start, tmp_path, clickhouse, new_redis):
    node = new_redis("--appendonly", "yes")
    flags = "--redis", f"a={node.url}", "--clickhouse", clickhouse.url(clickhouse.new_database())
    one = start(Tracio(tmp_path / "one", *flags, workers=1))
    two = start(Tracio(tmp_path / "two", *flags, "--secret-file", one.data_dir / "secret", workers=1))
    backend = Decider(one)
    kept = use_every_feature(backend, analyst := start(Analyst(one, backend.site.secret_key)))
    two.api(backend.site, f"/v4/accounts?linked_id={ANN}", "DELETE")
    assert_hidden(backend, analyst, kept)
    assert not files_with(node.directory, ANN)
    eventually(lambda: not files_with(one.data_dir, ANN) + files_with(two.data_dir, ANN), 60)
