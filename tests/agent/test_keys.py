"""The browser's key, which no script can export, in all three engines."""

import json

import pytest

from tests.agent.calls import SLOW_TIMERS, get
from tests.harness.releases import release_folder
from tests.harness.storages import Storages

RELEASES = [pytest.param(version, marks=pytest.mark.extended) for version in ("0.1.0", "0.2.0")]
FAULTS = {
    "denied": "Object.defineProperty(window, 'indexedDB', { get() { throw new DOMException('', 'SecurityError'); } })",
    "hanging": "IDBFactory.prototype.open = IDBFactory.prototype.deleteDatabase = () => ({})",
}


@pytest.fixture(
    params=["chromium", *(pytest.param(each, marks=pytest.mark.extended) for each in ("firefox", "webkit"))]
)
def tab(request, shop):
    tab = request.getfixturevalue("page" if request.param == "chromium" else request.param)
    tab.goto(shop)
    return tab


@pytest.fixture
def storages(server, site):
    return Storages(server, site)


@pytest.fixture
def visit(tab, shop, server, site, storages):
    """Loads a page, and gives the ID of the storage that it presents."""

    def visit(url=shop):
        tab.goto(url)
        return storages.verdict(get(tab, site, server.url, real_time=url != shop)["event_id"]).lineage

    return visit


@pytest.fixture
def page_with(pages, agent_url):
    return lambda fault: pages.add_page(agent_url, f"<script>{FAULTS[fault]}</script>")


@pytest.fixture
def page_of(pages):
    def page_of(version):
        script = (release_folder(version) / "tracio/agent/agent.js").read_text()
        return pages.add_page(pages.add_file(f"/{version}.js", script, "text/javascript"))

    return page_of


def entry(tab, site):
    return json.loads(tab.evaluate("async (name) => localStorage.getItem(name)", f"tracio:{site.public_key}") or "null")


def in_database(tab, site, action):
    return tab.evaluate(
        """async (name) => {
            const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
            const database = await done(indexedDB.open(name));
            const store = database.transaction("session", "readwrite").objectStore("session");
            const record = await done(store.get(0));
            database.close();
            return ACTION;
        }""".replace("ACTION", action),
        f"tracio:{site.public_key}",
    )


def delete_database(tab, site):
    script = "(name) => new Promise((resolve) => (indexedDB.deleteDatabase(name).onsuccess = () => resolve()))"
    tab.evaluate(script, f"tracio:{site.public_key}")


def test_the_key_cannot_be_exported_and_local_storage_alone_is_a_new_storage(tab, site, visit):
    first = visit()
    assert visit() == first
    assert set(entry(tab, site)) == {"time"}
    exported = in_database(tab, site, "crypto.subtle.exportKey('raw', record.key).catch((error) => error.name)")
    assert exported == "InvalidAccessError"
    delete_database(tab, site)
    second = visit()
    assert first != second == visit()


def test_forget_removes_the_key(tab, site, visit):
    first = visit()
    assert tab.evaluate("(publicKey) => Tracio.start({ publicKey }).forget()", site.public_key) is True
    names = tab.evaluate("async () => (await indexedDB.databases()).map((each) => each.name)")
    assert f"tracio:{site.public_key}" not in names and entry(tab, site) is None
    assert visit() != first


def test_tabs_that_start_together_share_one_storage(tab, pages, agent_url, site, storages, visit):
    """Frames, which every driver can start at one moment, share the stores and the locks as tabs do."""
    report = f"""<script>{SLOW_TIMERS}
        onload = () => Tracio.start({{ publicKey: "{site.public_key}" }}).get()
            .then((result) => parent.postMessage(result.event_id, "*"))</script>"""
    event_ids = tab.evaluate(
        """(src) => new Promise((resolve) => {
            const found = [];
            onmessage = (event) => found.push(event.data) === 4 && resolve(found);
            for (let i = 0; i < 4; i++) document.body.append(Object.assign(document.createElement("iframe"), { src }));
        })""",
        pages.add_page(agent_url, report),
    )
    rows = list(map(storages.verdict, event_ids))
    assert sorted((row.match, row.replayed) for row in rows) == [("new", False)] + [("token", False)] * 3
    assert {row.lineage for row in rows} == {visit()}


def test_real_tabs_agree_at_first_and_after_a_revocation(page, shop, site, storages):
    tabs = [page, *(page.context.new_page() for _ in range(3))]
    for tab in tabs:
        tab.goto(shop)
        tab.evaluate(
            f"""(publicKey) => {{ {SLOW_TIMERS}
                const agent = Tracio.start({{ publicKey }});
                (window.channel = new BroadcastChannel("start")).onmessage = () => (window.call = agent.get());
            }}""",
            site.public_key,
        )
    lineages = []
    for _ in range(2):
        page.evaluate("new BroadcastChannel('start').postMessage(0)")
        for tab in tabs:
            tab.wait_for_function("!!window.call", polling=20)
        event_ids = [tab.evaluate("call.finally(() => delete window.call)")["event_id"] for tab in tabs]
        (lineage,) = {storages.verdict(each).lineage for each in event_ids}
        lineages.append(lineage)
        storages.revoke(event_ids[0])
    assert lineages[0] != lineages[1]


@pytest.mark.parametrize("fault", FAULTS)
def test_without_indexeddb_the_key_waits_in_local_storage(tab, site, visit, page_with, fault):
    first = visit(page_with(fault))
    assert visit(page_with(fault)) == first
    assert set(entry(tab, site)) == {"token", "key", "time"}
    assert visit() == first
    assert set(entry(tab, site)) == {"time"}
    assert visit() == first


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_of_indexeddb_does_not_replace_the_storage(tab, site, storages, visit, page_with, fault):
    first = visit()
    meanwhile = visit(page_with(fault))
    assert first != meanwhile == storages.verdict(get(tab, site)["event_id"]).lineage
    assert visit() == first


@pytest.mark.parametrize("tab", ["chromium"], indirect=True)
@pytest.mark.parametrize(
    "damage",
    [
        "7",
        "{ token: record.token }",
        "{ ...record, key: 'text' }",
        "{ ...record, token: '%' }",
        "{ ...record, token: record.token.slice(0, 40) }",
        "{ ...record, token: 'A'.repeat(8000) }",
    ],
)
def test_a_damaged_record_is_replaced(tab, site, visit, damage):
    first = visit()
    in_database(tab, site, f"done(store.put({damage}, 0))")
    second = visit()
    assert first != second == visit()


@pytest.mark.parametrize("version", RELEASES)
def test_the_key_of_an_earlier_agent_is_moved(tab, site, visit, page_of, version):
    first = visit(page_of(version))
    assert "key" in entry(tab, site)
    assert [visit(), visit()] == [first, first]
    assert set(entry(tab, site)) == {"time"}


@pytest.mark.parametrize("tab", ["chromium"], indirect=True)
@pytest.mark.parametrize("version", [None, *RELEASES])
def test_a_revoked_agent_keeps_its_visitor_with_a_new_storage(tab, shop, server, site, storages, page_of, version):
    tab.goto(page_of(version) if version else shop)
    revoked = storages.revoke(get(tab, site, server.url)["event_id"])
    key = entry(tab, site).get("key")
    storages.lose_redis()
    fresh, later = (storages.verdict(get(tab, site, server.url)["event_id"]) for _ in range(2))
    assert fresh.visitor_id == later.visitor_id == revoked.visitor_id
    assert revoked.lineage != fresh.lineage == later.lineage
    assert not version or entry(tab, site)["key"] != key
