"""What takes a day or hundreds of megabytes to reach, on the real queue and inbox with a set clock and lower bounds."""

from contextlib import closing

import pytest

from tracio.base.clock import DAY_MS
from tracio.base.shared_memory import SharedMemory
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.control.sites import add_site
from tracio.control.webhooks import add_webhook
from tracio.webhooks import inbox, queue
from tracio.webhooks.queue import Message, Queue, read_delivery_counts

PLENTY = 1 << 40


@pytest.fixture
def deliveries(tmp_path):
    inbox.open_spool(tmp_path)
    with closing(Queue(tmp_path)) as opened:
        opened.open()
        opened.keep_only(["a", "b"])
        yield opened


def messages(count):
    return [Message(str(number), 1, "visitor", b"x" * 100, queue.now_ms()) for number in range(count)]


def test_a_full_backlog_counts_what_it_drops_and_leaves_room_for_other_webhooks(deliveries, tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "MAX_BACKLOG_BYTES", 1000)
    assert [deliveries.add("a", messages(7), PLENTY) for _ in range(3)] == [0, 4, 7]
    assert deliveries.add("b", messages(7), spare_bytes=500) == 2
    tallies = read_delivery_counts(tmp_path)
    assert [(each.waiting, each.waiting_bytes, each.dropped) for each in (tallies["a"], tallies["b"])] == [
        (10, 1000, 11),
        (5, 500, 2),
    ]


def test_a_delivery_is_tried_at_growing_intervals_for_a_day(deliveries, tmp_path, monkeypatch):
    now, tried_at = 0, []
    monkeypatch.setattr(queue, "now_ms", lambda: now)
    deliveries.add("a", messages(1), PLENTY)
    while not deliveries.expire("a"):
        for delivery in deliveries.due("a", [], 1):
            tried_at.append(now // 1000)
            deliveries.settle("a", delivery, "status 500")
        now += 2000
    assert tried_at[:11] == [0, 2, 6, 14, 30, 62, 126, 254, 510, 1022, 1622]
    assert DAY_MS - queue.MAX_RETRY_MS <= tried_at[-1] * 1000 <= DAY_MS
    tally = read_delivery_counts(tmp_path)["a"]
    assert (tally.waiting, tally.expired, tally.failed_attempts) == (0, 1, len(tried_at))


def test_the_inbox_of_a_stalled_webhook_sender_stops_growing_and_counts_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_INBOX_BYTES", 100_000)
    registry, shared = Registry(Settings(data_dir=str(tmp_path))), SharedMemory.create(1)
    _, other = (registry.edit(lambda control, name=name: add_site(control, name))[0] for name in ("shop", "other"))
    registry.edit(lambda control: add_webhook(control, "shop", "http://127.0.0.1/", decisions=True))
    for _ in range(5):
        relay = inbox.DecisionRelay(registry.vault, shared, shared.decider_inboxes[0])
        relay.hear(registry.latest().site("shop"), "v" * 20, b'{"decision": "%s"}' % (b"x" * 30_000))
        relay.hear(other, "v" * 20, b'{"decision": "for a site without a webhook"}')
        relay.start()
        relay.stop(30)
    spool = inbox.open_spool(tmp_path)
    assert ([spool.read(name).size for name in spool.scan()], shared.decider_inboxes[0].dropped) == ([1, 1, 1], 2)
