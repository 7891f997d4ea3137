"""The scripts that count and sum, against a plain count of the same history."""

from math import fsum

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.harness.stores import Redis
from tracio._core.redis.commands import load_script

COUNT, SUM = (load_script("tracio._core.decisions", name) for name in ("count.lua", "sum.lua"))
MOST, START = 4, 1_800_000_000_000
WINDOWS = (86_400, 3600, 300)
PAUSES = st.sampled_from([1, 2, 299, 300, 3300, 3600, 82_800, 86_400])


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as running:
        yield running.client


@settings(max_examples=100)
@given(st.lists(st.tuples(PAUSES, st.sampled_from(["", *"abcdef"])), max_size=25))
def test_counts_are_exact_up_to_their_limit_which_bounds_the_key(redis, steps):
    redis.flushall()
    now, times = START, {}
    for pause, member in steps:
        now += pause
        times |= {member: now} if member else {}
        expected = [min(sum(time > now - window for time in times.values()), MOST) for window in WINDOWS]
        for _ in range(2):
            assert redis.eval(COUNT, 1, "key", member, now, 1, 9999, MOST, *(now - w for w in WINDOWS))[1:] == expected
        assert redis.zcard("key") == expected[0]


@settings(max_examples=100)
@given(st.lists(st.tuples(PAUSES, st.sampled_from([None, "erase", "merge", 0.1, 129.5, -7, 9e18])), max_size=25))
def test_a_sum_is_of_the_latest_amounts_whatever_is_merged_or_erased(redis, steps):
    redis.flushall()
    now, added = START, []
    for number, (pause, step) in enumerate(steps):
        now += pause
        member = f"+{number:06}{3 if step == 'merge' else step}"
        if step == "erase" and added:
            redis.zrem("key", added.pop()[1])
        elif step == "merge":
            redis.zadd("key", {member: now, "=1 77": 0})
            redis.zadd("key", {f"=2 {number}": 0})
        if step not in (None, "erase"):
            added.append((now, member))
        added = [each for each in added if each[0] > now - 3600][-MOST:]
        for _ in range(2):
            own = "" if step in (None, "erase", "merge") else member
            total = float(redis.eval(SUM, 1, "key", own, now, 1, 9999, MOST, now - 3600)[1])
            assert total == pytest.approx(fsum(float(each[7:]) for _, each in added), rel=1e-9, abs=1e-7)
