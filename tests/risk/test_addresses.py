"""What an event says of its address."""

import pytest

from tests.harness.server import Tracio
from tests.processes.admin.backend import HOSTILE
from tests.risk.world import BERLIN, BERLIN_V6, LISTED, NOWHERE, ODD, POTSDAM, TOKYO, VAGUE, Shop, codes, install

IN_BERLIN = {
    "geolocation": {
        **{"country_code": "DE", "country_name": "Land of DE", "city_name": "Berlin", "timezone": "Europe/Berlin"},
        **{"latitude": 52.52, "longitude": 13.405, "accuracy_radius": 20},
    },
    "asn": "64500",
    "asn_name": "Home Net",
    "datacenter_result": False,
}


@pytest.fixture(params=["whole addresses", "truncated"])
def any_shop(request, informed):
    return Shop(informed, truncate_addresses=request.param == "truncated")


def test_an_ordinary_address_has_a_place_and_a_network_and_no_finding(shop):
    events = [shop.come(address) for address in (BERLIN, BERLIN_V6, f"::ffff:{BERLIN}")]
    short, long, mapped = map(shop.event, events)
    assert short["ip_info"] == mapped["ip_info"] == {"v4": {"address": BERLIN, **IN_BERLIN}}
    assert long["ip_info"] == {"v6": {"address": BERLIN_V6, **IN_BERLIN}}
    assert long["vpn_methods"] == {"timezone_mismatch": False, "public_vpn": False, "relay": False}
    assert (long["vpn"], long["ip_blocklist"]) == (False, {"tor_node": False})
    assert (long["suspect_score"], long["tracio"]["risk"]) == (0, [])


def test_each_list_sets_its_own_fields_by_the_full_address(any_shop):
    expected = {
        "tor": ({"tor_exit"}, {"tor_node"}),
        "vpn": ({"public_vpn"}, {"vpn", "public_vpn"}),
        "relay": ({"relay"}, {"vpn", "relay"}),
        "datacenter": ({"datacenter"}, {"datacenter_result"}),
    }
    visits = [(kind, any_shop.come(address)) for kind, addresses in LISTED.items() for address in addresses]
    for kind, result in visits:
        event = any_shop.event(result)
        (info,) = event["ip_info"].values()
        fields = {"vpn": event["vpn"], **event["vpn_methods"], **event["ip_blocklist"], **info}
        assert (codes(event), {name for name, value in fields.items() if value is True}) == expected[kind]
    assert not any(codes(any_shop.come(address[:-1] + "8")) for each in LISTED.values() for address in each)


def test_a_list_can_name_a_whole_network_by_its_number(shop):
    info = shop.see(TOKYO)["ip_info"]["v4"]
    assert (info["asn"], info["datacenter_result"], info["geolocation"]["city_name"]) == ("4200000000", True, "Tōkyō")


def test_a_site_that_truncates_stores_no_full_address(informed):
    shop = Shop(informed, truncate_addresses=True)
    short, long = map(shop.event, [shop.come(BERLIN), shop.come(BERLIN_V6)])
    assert short["ip_info"] == {"v4": {"address": "100.64.0.0", **IN_BERLIN}}
    assert long["ip_info"] == {"v6": {"address": "2001:db8:1::", **IN_BERLIN}}
    assert BERLIN not in str(short)


def test_what_the_data_lacks_is_absent(shop):
    unknown, vague, odd = map(shop.event, [shop.come(NOWHERE), shop.come(VAGUE, 1), shop.come(ODD, 2)])
    assert unknown["ip_info"] == {"v4": {"address": NOWHERE, "datacenter_result": False}}
    assert "timezone_mismatch" not in unknown["vpn_methods"]
    assert "distinct_country" not in unknown["velocity"]
    assert set(vague["ip_info"]["v4"]["geolocation"]) == {"country_code", "latitude", "longitude", "accuracy_radius"}
    assert odd["ip_info"]["v4"]["geolocation"]["city_name"] == odd["ip_info"]["v4"]["asn_name"] == HOSTILE


def test_a_timezone_of_elsewhere_is_a_finding_but_no_vpn(any_shop):
    zones = {"Asia/Tokyo": True, "Europe/Paris": False, "UTC": None, "Mars/Olympus": None, None: None}
    results = {zone: any_shop.come(timezone=zone) for zone in zones}
    for zone, is_mismatch in zones.items():
        event = any_shop.event(results[zone])
        assert (event["vpn_methods"].get("timezone_mismatch"), event["vpn"]) == (is_mismatch, False), zone
        assert codes(event) == ({"timezone_mismatch"} if is_mismatch else set())


def test_travel_is_too_fast_only_between_two_places_that_are_known_and_far_apart(any_shop):
    route = [
        *((BERLIN, False), (POTSDAM, False), (TOKYO, True), (TOKYO, False), (BERLIN_V6, True)),
        *((NOWHERE, False), (TOKYO, False), (VAGUE, True), (BERLIN, False)),
    ]
    results = [any_shop.come(address) for address, _ in route]
    assert ["impossible_travel" in codes(result) for result in results] == [is_fast for _, is_fast in route]
    assert len({result.visitor_id for result in results}) == 1
    counts = [any_shop.event(result)["velocity"]["distinct_country"]["5_minutes"] for result in results]
    assert (counts[0], counts[-1]) == (1, 3)


def test_a_relay_is_nothing_else_whatever_other_lists_say(shop):
    for address in LISTED["relay"]:
        event = shop.see(address, timezone="Asia/Tokyo")
        (info,) = event["ip_info"].values()
        assert (codes(event), info["datacenter_result"]) == ({"relay"}, False)
        assert event["vpn_methods"] == {"public_vpn": False, "relay": True}


def test_a_list_without_the_addresses_family_leaves_its_fields_unknown(start, tmp_path):
    lists = {"tor": LISTED["tor"][:1], "vpn": LISTED["vpn"][:1], "relay": LISTED["relay"], "datacenter": ["AS64501"]}
    for kind, entries in lists.items():
        (tmp_path / kind).write_text("\n".join(entries))
    install(tmp_path / "data", {kind: tmp_path / kind for kind in lists})
    shop = Shop(start(Tracio(tmp_path / "data", workers=1)))
    short, long, relayed = map(shop.event, [shop.come(each) for each in (BERLIN, BERLIN_V6, LISTED["relay"][1])])
    assert (short["ip_blocklist"], short["vpn"]) == ({"tor_node": False}, False)
    assert not {"ip_blocklist", "vpn"} & long.keys()
    assert (long["vpn_methods"], relayed["vpn"]) == ({"relay": False}, True)
    assert "datacenter_result" not in short.get("ip_info", {}).get("v4", {})
