from hypothesis import given
from hypothesis import strategies as st

from tracio.decisions.graph.groups import groups_in
from tracio.decisions.graph.links import Link
from tracio.decisions.graph.subgraph import MAX_PARTNERS


def links(*pairs, at=0):
    return [Link(str(visitor), str(account), 1, 1, at, at) for visitor, account in pairs]


@given(st.sets(st.tuples(st.integers(0, 12), st.integers(0, 20)), max_size=30))
def test_rings_are_the_groups_of_accounts_that_devices_join(pairs):
    groups = []
    for visitor in {visitor for visitor, _ in pairs}:
        own = {account for other, account in pairs if other == visitor}
        groups = [group for group in groups if not group & own] + [own.union(*(g for g in groups if g & own))]
    found = groups_in(links(*pairs), 0)
    assert sorted(ring.accounts for ring in found) == sorted(len(group) for group in groups if len(group) > 1)


def test_a_hub_joins_no_rings():
    families = [("a", 0), ("a", 1), ("b", 2), ("b", 3)]
    kiosk = [("kiosk", number) for number in range(MAX_PARTNERS + 1)]
    guest = [(visitor, "guest") for visitor in ["a", "b", *range(MAX_PARTNERS)]]
    found = groups_in(links(*families, *kiosk, *guest), 0)
    assert sorted((ring.accounts, ring.is_hub) for ring in found) == [(2, False), (2, False), (MAX_PARTNERS + 1, True)]


def test_an_account_is_new_only_if_it_is_new_on_every_device():
    (ring,) = groups_in(links(("a", 0), ("a", 1), at=1) + links(("b", 1), ("b", 2), at=9), new_since_ms=5)
    assert (ring.accounts, ring.new_accounts, ring.shared_devices, ring.last_seen_at) == (3, 1, 2, 9)
