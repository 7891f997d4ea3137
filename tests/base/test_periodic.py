import queue

from tracio.base.periodic import Periodic

LONG_S = 600


def test_a_rest_ends_when_woken_or_as_the_work_says():
    rounds, rests = queue.SimpleQueue(), iter([0, None])
    thread = Periodic("test", lambda: rounds.put(1) or next(rests), LONG_S)
    thread.start()
    thread.wake()
    assert [rounds.get(timeout=10), rounds.get(timeout=10)] == [1, 1]
    thread.stop(10)
    assert not thread.is_alive()
    assert rounds.empty()


def test_the_last_round_begins_after_a_stop_even_one_from_within():
    seen = []

    def work():
        seen.append(thread.stopping.is_set())
        thread.stop()

    thread = Periodic("test", work, last_round=True)
    thread.start()
    thread.join(10)
    assert seen == [False, True]
