"""Address data that comes, changes, breaks and goes under a running server."""

import os

import pytest

from tests.harness.ipdata import city, write_mmdb
from tests.harness.processes import eventually
from tests.harness.server import Tracio, run_tracio
from tests.risk.world import BERLIN, CRAWLER, LISTED, Shop, codes, install
from tracio.addresses.kinds import KINDS
from tracio.addresses.store import path_of

EXIT = LISTED["tor"][0]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """One worker, so that each visit sees what the last one saw."""
    with Tracio(tmp_path_factory.mktemp("changes") / "data", workers=1) as running:
        yield running


def wait_until(shop, code, is_found, address=BERLIN):
    eventually(lambda: (code in codes(shop.come(address))) == is_found)


def test_with_no_data_the_fields_are_absent_and_the_doctor_says_how_to_get_it(server):
    shop = Shop(server)
    event = shop.see(CRAWLER, headers={"User-Agent": "Mozilla/5.0 (compatible; Googlebot/2.1)"}, timezone="Asia/Tokyo")
    assert not {"ip_info", "ip_blocklist", "vpn", "vpn_methods", "bot_info"} & set(event)
    assert "distinct_country" not in event["velocity"]
    assert (event["bot"], event["suspect_score"]) == ("not_detected", 0)
    assert shop.found(vpn="false") == shop.found(tor_node="false") == []
    assert "to fix: run `tracio ipdata update`" in server.cli("doctor")


def test_a_list_is_added_replaced_and_removed_and_damage_leaves_it_in_use(host, tmp_path):
    shop, given, stored = Shop(host), tmp_path / "given", path_of(host.data_dir, KINDS["tor"])
    given.write_text(EXIT)
    host.cli("ipdata", "add", "tor", given)
    wait_until(shop, "tor_exit", True, EXIT)
    before = shop.come(EXIT)

    given.write_text(f"{BERLIN}\n100.64.0.")
    assert run_tracio("ipdata", "add", "tor", given, "--data-dir", host.data_dir).returncode == 1
    stored.write_bytes(stored.read_bytes()[:20])
    eventually(lambda: "the old data stays in use" in host.log)
    assert ("tor_exit" in codes(shop.come(EXIT)), "tor_exit" in codes(shop.come(BERLIN))) == (True, False)

    given.write_text(BERLIN)
    install(host.data_dir, {"tor": given})
    wait_until(shop, "tor_exit", True)
    assert "tor_exit" not in codes(shop.come(EXIT))
    host.cli("ipdata", "remove", "tor")
    wait_until(shop, "tor_exit", False)
    assert "ip_blocklist" not in shop.see()
    assert shop.event(before)["ip_blocklist"] == {"tor_node": True}


def test_a_mapped_file_is_swapped_and_no_damage_to_it_fails_a_visit(host, files, tmp_path):
    shop, stored, worker = Shop(host), path_of(host.data_dir, KINDS["location"]), host.children()["worker 0"]
    moved = write_mmdb(tmp_path / "moved", {"100.64.0.0/16": city("JP", "Osaka", 34.7, 135.5)})
    install(host.data_dir, {"location": moved})
    wait_until(shop, "timezone_mismatch", True)
    install(host.data_dir, {"location": files["location"]})
    wait_until(shop, "timezone_mismatch", False)

    (tmp_path / "half").write_bytes(stored.read_bytes()[:500])
    (tmp_path / "half").replace(stored)
    eventually(lambda: f"{stored} is damaged" in host.log)
    assert shop.see()["ip_info"]["v4"]["geolocation"]["city_name"] == "Berlin"

    install(host.data_dir, {"location": moved})
    wait_until(shop, "timezone_mismatch", True)
    os.truncate(stored, 0)
    assert "ip_info" not in shop.see()
    eventually(lambda: "new events lack what it would show" in host.log)
    assert host.children()["worker 0"] == worker
