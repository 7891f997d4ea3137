from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracio._core.redis.ring import Ring

KEYS = [b"tp:0000002a:%020d" % number for number in range(10_000)]
names = st.lists(st.from_regex(r"[a-z0-9]{1,8}", fullmatch=True), min_size=2, max_size=8, unique=True)


@settings(max_examples=30)
@given(names)
def test_keys_spread_as_the_shares_say_and_about_evenly(names):
    ring = Ring(names)
    counts = Counter(map(ring.owner, KEYS))
    assert sum(ring.shares().values()) == pytest.approx(1)
    for name, share in ring.shares().items():
        assert counts[name] / len(KEYS) == pytest.approx(share, abs=0.02)
        assert 0.7 < share * len(names) < 1.3


@settings(max_examples=30)
@given(names)
def test_a_new_node_takes_its_share_and_no_other_key_moves(names):
    before, after = Ring(names[1:]), Ring(names)
    moved = [after.owner(key) for key in KEYS if before.owner(key) != after.owner(key)]
    assert set(moved) == {names[0]}
    assert 0.65 < len(moved) / len(KEYS) * len(names) < 1.35


def test_the_order_of_names_does_not_matter():
    assert list(map(Ring("abc").owner, KEYS)) == list(map(Ring("cab").owner, KEYS))
