"""Webhooks, from a real server to receivers on loopback."""

import json
import os
import signal

import pytest
from fingerprint_server_sdk import Event, WebhookValidation

from tests.harness import devices
from tests.harness.processes import eventually, free_port
from tests.harness.proxies import make_certificate
from tests.harness.server import run_tracio
from tests.node import node
from tests.processes.admin.backend import HOSTILE, ids
from tests.webhooks.receiver import HANG, Receiver
from tracio.webhooks.inbox import folder_of
from tracio.webhooks.queue import FILE


def stored_bytes(server):
    return b"".join(path.read_bytes() for path in folder_of(server.data_dir).rglob("*") if path.is_file())


def test_the_body_is_the_event_and_fingerprints_sdks_accept_its_signature(backend, start):
    assert "webhooks" not in backend.server.children()
    receiver = start(Receiver())
    secret = json.loads(backend.cli("add", receiver.url, "--json"))["secret"]
    result = backend.visit(linked_id=HOSTILE, tags={"note": HOSTILE})
    post, event = receiver.wait_for(result.event_id), backend.event(result)
    del event["velocity"]
    assert (post.document, post.path, post.headers["Content-Type"]) == (event, "/hook?of=tracio", "application/json")
    assert Event.from_json(post.body.decode()).identification.visitor_id == result.visitor_id
    header, secrets = post.headers["fpjs-event-signature"], [secret, secret + "0"]
    assert [WebhookValidation.is_valid_webhook_signature(header, post.body, each) for each in secrets] == [True, False]
    assert node("signature.js", header=header, body=post.body.decode(), secrets=secrets) == [True, False]
    assert secret not in backend.cli("list") + backend.cli("list", "--json") + backend.server.log


def test_a_webhook_gets_only_its_sites_events_that_match_its_filter(backend, start):
    receiver, other = start(Receiver()), type(backend)(backend.server)
    webhook = backend.hook(receiver.url, "event.tags.seats > 10")
    other.hook(start(Receiver()).url)
    other.visit(tags={"seats": 50})
    for tags in ({"seats": 1}, None, {"seats": "many"}):
        backend.visit(tags=tags)
    wanted = backend.visit(tags={"seats": 50, "beyond CEL": [10**30, "\ud800"]})
    receiver.wait_for(wanted.event_id)
    eventually(lambda: backend.metric("filter_failures_total", webhook) == 1)
    assert receiver.taken == ids(wanted)
    assert "filter failed  1 times" in backend.cli("list")


def test_a_webhook_for_decisions_gets_each_answer_that_matches_and_no_event(backend, start):
    every, blocks, events = start(Receiver()), start(Receiver()), start(Receiver())
    backend.cli("add", blocks.url, "--decisions", "--when", 'reasons.exists(each, each.code == "already_used")')
    backend.hook(every.url, decisions=True)
    backend.hook(events.url)
    backend.visit()
    path = f"/v4/events/{backend.visit().event_id}/decision"
    answers = [backend.call(path, "POST", {"linked_id": HOSTILE, "action": "signup"}) for _ in range(2)]
    eventually(lambda: len(every.posts) >= 2 and len(events.posts) >= 2 and blocks.posts)
    assert sorted((post.document for post in every.posts), key=lambda answer: answer["decision"]) == answers
    assert [post.document for post in blocks.posts] == answers[1:]
    assert ["decision" in post.document for post in events.posts] == [False, False]


def test_receivers_that_fail_delay_no_other_and_are_tried_again(backend, start):
    healthy, elsewhere = start(Receiver()), start(Receiver())
    hanging, failing, moved = start(Receiver(HANG)), start(Receiver(500)), start(Receiver(307, elsewhere.url))
    urls = hanging.url, failing.url, moved.url, f"http://127.0.0.1:{free_port()}/"
    hung, *refused = (backend.hook(url) for url in urls)
    backend.hook(healthy.url)
    sent = ids(*(backend.visit() for _ in range(100)))
    eventually(lambda: sorted(healthy.taken) == sorted(sent))
    assert backend.metric("waiting", hung) == 100
    assert backend.metric("failed_attempts_total", hung) < 100  # so nobody waited for those to time out
    eventually(lambda: all(backend.metric("failed_attempts_total", each) for each in refused))
    listed = backend.listed()
    assert [(listed[each.id]["waiting"], listed[each.id]["last_error"]) for each in refused] == [
        (100, "status 500"),
        (100, "status 307, and no redirect is followed"),
        (100, "cannot connect: Connection refused"),
    ]
    first = failing.wait_for(sent[0], 500)
    failing.status = 200
    eventually(lambda: sorted(failing.taken) == sorted(sent), 60)
    again = failing.wait_for(sent[0])
    assert (again.body, again.headers["tracio-delivery-id"]) == (first.body, first.headers["tracio-delivery-id"])
    assert len({post.headers["tracio-delivery-id"] for post in failing.posts}) == 100
    assert elsewhere.posts == []
    backend.server.cli("site", "remove", backend.site.name, "--yes")
    eventually(lambda: sent[0].encode() not in stored_bytes(backend.server))


def test_an_erased_visitors_deliveries_leave_the_disk_and_are_never_sent(backend, start):
    receiver = start(Receiver(503))
    webhook, of_decisions = backend.hook(receiver.url), backend.hook(receiver.url, decisions=True)
    erased, kept = backend.visit(1, linked_id="erase-me"), backend.visit(2)
    backend.call(f"/v4/events/{erased.event_id}/decision", "POST", {"linked_id": "erase-me"})
    eventually(lambda: [backend.metric("waiting", each) for each in (webhook, of_decisions)] == [2, 1])
    assert b"erase-me" in stored_bytes(backend.server)
    sender = backend.server.freeze_child("webhooks")  # so that the next is still in the inbox
    try:
        backend.event(backend.visit(1, linked_id="erase-me"))
        backend.call(f"/v4/visitors/{erased.visitor_id}", "DELETE")
    finally:
        os.kill(sender, signal.SIGCONT)
    eventually(lambda: b"erase-me" not in stored_bytes(backend.server))
    receiver.posts.clear()
    receiver.wait_for(kept.event_id, 503)  # by now an attempt that began before the erasure has arrived
    receiver.status = 200
    receiver.wait_for(kept.event_id)
    eventually(lambda: backend.metric("waiting", webhook) == 0)
    assert receiver.taken == ids(kept)


def test_a_waiting_event_is_sent_without_the_erased_visitor_that_it_named(backend, start):
    receiver, browser = start(Receiver(503)), backend.server.client(backend.site)
    backend.hook(receiver.url)
    erased = browser.identify(devices.laptop(1))
    kept = browser.identify(devices.android(1), tags=(tags := {"odd": "\ud800", "related": [1]}))
    missed = backend.server.client(backend.site).identify(
        devices.laptop(1) | {"cores": 6, "memory_gb": 2, "audio": "ab"}, headers=devices.behind(9)
    )
    assert "supplementary_id_high_recall" in receiver.wait_for(missed.event_id, 503).document
    assert erased.visitor_id.encode() in receiver.wait_for(kept.event_id, 503).body
    backend.call(f"/v4/visitors/{erased.visitor_id}", "DELETE")
    receiver.status = 200
    event = json.loads(receiver.wait_for(kept.event_id).body)
    assert (event["tracio"]["related"], event["tags"]) == ([], tags)
    assert erased.visitor_id.encode() not in receiver.wait_for(missed.event_id).body


def test_removing_a_webhook_ends_it_and_deletes_its_backlog(backend, start):
    gone, stays = start(Receiver(500)), start(Receiver())
    webhook, _ = backend.hook(gone.url), backend.hook(stays.url)
    gone.wait_for(backend.visit().event_id, 500)
    backend.cli("remove", webhook.id)
    eventually(lambda: backend.metric("waiting", webhook) is None)
    later = stays.wait_for(backend.visit().event_id).event_id
    assert later not in [post.event_id for post in gone.posts]


def test_the_test_command_sends_a_sample_and_names_a_failure(backend, start):
    receiver = start(Receiver())
    webhook = backend.hook(receiver.url, "false")
    assert backend.cli("test") == f"{webhook.id}  delivered\n"
    (post,) = receiver.posts
    assert Event.from_json(post.body.decode()).tags == {"tracio_test": True}
    assert WebhookValidation.is_valid_webhook_signature(post.headers["fpjs-event-signature"], post.body, webhook.secret)
    receiver.status = 404
    with pytest.raises(RuntimeError, match="status 404"):
        backend.cli("test", webhook.id)


def test_an_https_receiver_needs_a_certificate_that_the_host_trusts(start, tmp_path, monkeypatch):
    certificate = make_certificate(tmp_path)
    url = start(Receiver(certificate=certificate)).url
    run_tracio("site", "add", "shop", "--data-dir", tmp_path / "data")
    run_tracio("webhook", "add", "shop", url, "--data-dir", tmp_path / "data")
    assert "TLS failed" in run_tracio("webhook", "test", "shop", "--data-dir", tmp_path / "data").stderr
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    assert "delivered" in run_tracio("webhook", "test", "shop", "--data-dir", tmp_path / "data").stdout


def test_deliveries_outlive_a_killed_server(backend, start):
    receiver = start(Receiver(HANG))
    backend.hook(receiver.url)
    under_way = backend.visit()
    receiver.wait_for(under_way.event_id, HANG)
    backend.server.freeze_child("webhooks")
    in_inbox = backend.visit()
    eventually(lambda: backend.server.metrics()["tracio_webhook_inbox_bytes"])
    backend.server.kill()
    receiver.status = 200
    backend.server.start()
    eventually(lambda: sorted(receiver.taken) == sorted(ids(under_way, in_inbox)))


def test_a_damaged_queue_is_reported_and_begun_anew(backend, start):
    receiver = start(Receiver())
    backend.hook(receiver.url)
    receiver.wait_for(backend.visit().event_id)
    sender = backend.server.freeze_child("webhooks")
    for path in folder_of(backend.server.data_dir).glob(f"{FILE}*"):
        path.write_bytes(b"no database" * 1000)
    os.kill(sender, signal.SIGKILL)
    receiver.wait_for(backend.visit().event_id)
    assert "was damaged, and its deliveries are lost" in backend.server.log
