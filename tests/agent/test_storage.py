"""What the agent keeps in the browser, and when."""

import base64
import json

import pytest

from tests.agent.calls import get


def stored(page):
    return page.evaluate("({ ...localStorage, ...sessionStorage })")


def edit_entry(page, edit):
    ((name, entry),) = stored(page).items()
    page.evaluate("([name, text]) => localStorage.setItem(name, text)", [name, edit(json.loads(entry))])


def test_nothing_is_collected_sent_or_stored_before_get(page, any_site):
    page.add_init_script(
        """window.touched = [];
        for (const name of ["userAgent", "userAgentData"])
            Object.defineProperty(navigator, name, { get: () => void touched.push(name) });
        for (const name of ["localStorage", "indexedDB", "fetch", "OfflineAudioContext"])
            Object.defineProperty(window, name, { get: () => void touched.push(name) });
        HTMLCanvasElement.prototype.getContext = () => void touched.push("canvas");"""
    )
    page.reload()
    page.evaluate("(publicKey) => { Tracio.start({ publicKey }); }", any_site.public_key)
    page.wait_for_timeout(200)
    assert page.evaluate("touched") == []
    get(page, any_site)
    assert len(set(page.evaluate("touched"))) == 7


def test_forget_removes_one_sites_entry(page, server, any_site):
    get(page, server.add_site("kept"))
    kept = stored(page)
    get(page, any_site)
    assert stored(page).keys() - kept.keys() == {f"tracio:{any_site.public_key}"}
    assert len(kept) == 1
    assert page.evaluate("(publicKey) => Tracio.start({ publicKey }).forget()", any_site.public_key) is True
    assert stored(page) == kept


def test_a_call_in_flight_stores_nothing_after_forget(page, any_site):
    page.evaluate(
        """async (publicKey) => {
            const agent = Tracio.start({ publicKey });
            const call = agent.get();
            agent.forget();
            await call;
        }""",
        any_site.public_key,
    )
    assert stored(page) == {}


def test_denied_storage_keeps_the_token_in_memory(open_page, pages, agent_url, any_site):
    page = open_page(pages.add_page(agent_url, headers={"Content-Security-Policy": "sandbox allow-scripts"}))
    first, second = get(page, any_site, details=True), get(page, any_site)
    assert "localStorage" not in first["signals"]["storage"]
    assert (second["visitor_id"], second["match"]) == (first["visitor_id"], "token")


def test_full_storage_keeps_the_token_in_memory(page, site):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }; }")
    assert [get(page, site)["match"] for _ in range(2)] == ["new", "token"]


def test_a_corrupt_entry_is_a_first_contact_and_is_replaced(page, site):
    corruptions = {
        "not JSON": lambda entry: "{",
        "null": lambda entry: "null",
        "a time that is no number": lambda entry: json.dumps(entry | {"time": "soon"}),
        "a key and no token": lambda entry: json.dumps(entry | {"key": base64.b64encode(bytes(32)).decode()}),
    }
    get(page, site)
    for name, corrupt in corruptions.items():
        edit_entry(page, corrupt)
        result = get(page, site)
        assert result.get("match") in ("new", "hardware"), (name, result)
        assert get(page, site)["match"] == "token", name


@pytest.mark.parametrize("clock", ["() => 1000", "() => 4e12"], ids=["set back", "stopped"])
def test_a_wrong_clock_does_not_lose_the_token(clock, page, any_site):
    get(page, any_site)
    get(page, any_site)
    page.evaluate(f"() => {{ Date.now = {clock}; }}")
    assert {get(page, any_site).get("match") for _ in range(10)} == {"token"}
