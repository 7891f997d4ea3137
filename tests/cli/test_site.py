import json

import pytest

from tests.harness import devices
from tests.harness.processes import eventually
from tracio import ApiError
from tracio.base.errors import OperatorError
from tracio.control.sites import (
    read_cookie_domain,
    read_event_lifetime,
    read_retention,
    read_sure_confidence,
    read_threshold,
)


def status(server, site, method="GET", path="/v4/events"):
    try:
        server.api(site, path, method)
    except ApiError as error:
        return error.status
    return 200


def new_key(server, site, *arguments):
    made = json.loads(server.cli("site", *arguments, site.name, "--json"))
    return site._replace(secret_key=made["secret_key"]), made["id"]


def test_settings_reach_a_running_server(server, site):
    server.cli("site", "set", site.name, "--hide-result", "--truncate-addresses", "--origin", "shop.test")
    browser, headers = server.client(site), {"Origin": "https://shop.test", "X-Forwarded-For": "100.64.1.9"}
    eventually(lambda: browser.identify(devices.laptop(), headers=headers).visitor_id is None)
    event = server.event(site, browser.identify(devices.laptop(), headers=headers).event_id)
    assert event["ip_address"] == "100.64.1.0"
    with pytest.raises(ApiError, match=r"403 origin_not_allowed.*https://other\.test.*site set NAME --origin"):
        browser.identify(devices.laptop(), headers={"Origin": "https://other.test"})
    server.cli("site", "set", site.name, "--no-hide-result", "--any-origin", "--threshold", "0.9")
    listing = server.cli("site", "list", "--json")
    (listed,) = (each for each in json.loads(listing) if each["name"] == site.name)
    assert [listed[name] for name in ("hide_result", "truncate_addresses", "origins", "threshold")] == [
        False,
        True,
        [],
        0.9,
    ]
    assert site.secret_key not in listing + server.cli("site", "list")


def test_the_settings_of_decisions_have_defaults_and_can_be_changed(server, site):
    def after(*flags):
        shown = json.loads(server.cli("site", "set", site.name, "--json", *flags))
        return shown["event_lifetime_s"], shown["sure_confidence"]

    assert after("--any-origin") == (600, 0.9)
    assert after("--event-lifetime-s", 3600, "--sure-confidence", 0) == (3600, 0)
    assert after("--sure-confidence", 1) == (3600, 1)


def test_keys_overlap_expire_and_can_be_read_only(server, site):
    reader, reader_id = new_key(server, site, "add-key", "--read-only")
    assert (
        status(server, reader, "DELETE", f"/v4/visitors/{'a' * 20}")
        == status(server, reader, "PATCH", "/v4/events/1")
        == 403
    )
    second, _ = new_key(server, site, "rotate-key")
    assert [status(server, key) for key in (site, second, reader)] == [200, 200, 200]
    third, _ = new_key(server, site, "rotate-key", "--overlap-hours", 0)
    assert [status(server, key) for key in (site, second, third, reader)] == [403, 403, 200, 200]
    server.cli("site", "revoke-key", site.name, reader_id)
    assert status(server, reader) == 403


def test_removal_needs_confirming(server, site):
    with pytest.raises(RuntimeError, match="--yes"):
        server.cli("site", "remove", site.name)
    assert status(server, site) == 200


@pytest.mark.parametrize(
    ("read", "typed"),
    [
        *(
            (read_cookie_domain, text)
            for text in ("a.com; Path=/x", "a.com\r\nX: y", "a.com\n", "com", "10.0.0.1", ".")
        ),
        *((read_threshold, text) for text in ("0", "0.0", "1", "nan", "90")),
        *((read_retention, text) for text in ("0", "-1", "9999", "week")),
        *((read_event_lifetime, text) for text in ("0", "3601", "10m", "1.5")),
        *((read_sure_confidence, text) for text in ("1.1", "-0.1", "nan", "90", "")),
    ],
)
def test_a_bad_setting_is_refused(read, typed):
    with pytest.raises(OperatorError):
        read(typed)


def test_a_cookie_domain_is_spelled_as_browsers_do():
    assert read_cookie_domain(".Example.COM") == "example.com"
