"""Findings from what a visitor, an address or a network did before."""

import pytest

from tests.risk.world import BERLIN, Shop, codes


@pytest.mark.parametrize("truncates", [False, True])
@pytest.mark.parametrize("form", [BERLIN, "2001:db8:1:2::{:x}"], ids=["one address", "one /64"])
def test_the_fifth_new_visitor_of_an_address_is_a_burst_and_stays_one(informed, form, truncates):
    shop = Shop(informed, truncate_addresses=truncates)
    results = [shop.come(form.format(device), device) for device in range(1, 7)]
    assert [result.match for result in results] == ["new"] * 6
    assert [codes(result) for result in results] == [set()] * 4 + [{"address_burst"}] * 2
    assert (codes(shop.come(device=1)), codes(shop.come(device=6))) == (set(), {"address_burst"})
    assert not codes(shop.come("100.64.0.10", 7))
    assert not codes(Shop(informed).come(form.format(8), 8))


@pytest.mark.parametrize("form", ["100.64.9.{}", "2001:db8:1:{}00::1"], ids=["/24", "/48"])
def test_the_twentieth_new_visitor_of_a_network_is_a_burst(shop, form):
    found = [codes(shop.come(form.format(device), device)) for device in range(1, 22)]
    assert found == [set()] * 19 + [{"network_burst"}] * 2
    assert not codes(shop.come("100.64.10.1", 22))


def test_the_hundredth_visit_of_a_day_is_high_activity(shop):
    results = [shop.come() for _ in range(100)]
    assert [codes(result) for result in results] == [set()] * 99 + [{"high_activity"}]
    assert [shop.event(result)["high_activity_device"] for result in results[-2:]] == [False, True]
    assert shop.found(high_activity_device="true") == [results[-1].event_id]
    assert not codes(shop.come(device=1))
