"""The script that counts, against a plain count of the same history."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.harness.stores import Redis
from tracio._core.redis.commands import load_script

COUNT = load_script("tracio.decisions", "count.lua")
MOST = 4
STEPS = st.tuples(st.sampled_from([1, 2, 299, 300, 3300, 3600, 82_800, 86_400]), st.sampled_from("-abcdef"))


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as running:
        yield running.client


@settings(max_examples=100)
@given(st.lists(STEPS, max_size=25))
def test_counts_are_exact_up_to_their_limit_which_bounds_the_key(redis, steps):
    redis.flushall()
    now, decisions, accounts = 1_800_000_000, [], {}
    for number, (pause, account) in enumerate(steps):
        now += pause
        decisions.append(now)
        added = [number] if account == "-" else [number, account]
        accounts |= dict.fromkeys(added[1:], now)
        expected = [
            min(sum(time > now - window for time in times), MOST)
            for times in (decisions, accounts.values())
            for window in (300, 3600, 86_400)
        ]
        assert redis.eval(COUNT, 1, "key", now, MOST, *added) == redis.eval(COUNT, 1, "key", now, MOST) == expected
        assert redis.zcard("key") == expected[2] + expected[5]
