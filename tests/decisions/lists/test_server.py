"""The lists through the API and the commands, on one host and on several."""

import json

import httpx
import pytest
from jsonschema import Draft202012Validator

from tests.harness.processes import eventually
from tests.harness.server import Tracio, run_tracio
from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import HOSTILE, Backend
from tracio import ApiError
from tracio.base.clock import now_ms
from tracio.processes.admin.dashboard.forms import packed
from tracio.stores.journal.entries import Kind
from tracio.stores.journal.store import Journal

COUNTRY = {"list": "block", "kind": "country", "value": "de"}


@pytest.fixture
def backend(server):
    return Backend(server)


def add(backend, **fields):
    return backend.call("/v4/lists", "POST", COUNTRY | fields)


def values(server, site, query=""):
    return sorted(entry["value"] for entry in server.api(site, f"/v4/lists?{query}")["entries"])


def test_an_entry_is_added_found_replaced_and_deleted_by_its_own_site_alone(backend, server):
    other, end = Backend(server), now_ms() + 600_000
    headers = {"Authorization": f"Bearer {backend.site.secret_key}"}
    answer = httpx.post(f"{server.admin_url}/v4/lists", json=COUNTRY, headers=headers)
    key_id = backend.registry.latest().site(backend.site.name).api_keys[0].id
    assert (answer.status_code, answer.json()["author"], answer.json()["value"]) == (201, f"key {key_id}", "DE")
    entry = add(backend, value="De", note=HOSTILE, author="jo", expires_at=end)
    assert (entry["id"], entry["note"], entry["author"], entry["expires_at"]) == (
        answer.json()["id"],
        HOSTILE,
        "jo",
        end,
    )
    page = backend.call("/v4/lists")
    assert page == {"entries": [entry]}
    Draft202012Validator({**backend.call("/openapi.json"), "$ref": "#/components/schemas/ListPage"}).validate(page)
    assert server.cli("list", "show", backend.site.name).removesuffix("\n").isprintable()
    assert other.call("/v4/lists") == {"entries": []}
    assert other.refusal(f"/v4/lists/{entry['id']}", "DELETE").status == 404
    backend.call(f"/v4/lists/{entry['id']}", "DELETE")
    assert backend.call("/v4/lists") == {"entries": []}
    assert backend.refusal(f"/v4/lists/{entry['id']}", "DELETE").code == "entry_not_found"


def test_filters_and_pages_give_each_entry_once(backend, server):
    for name in ("block", "trust"):
        for kind, value in (("asn", 64500), ("account", "64500"), ("address", "::1"), ("address", "10.0.0.0/8")):
            add(backend, list=name, kind=kind, value=value)
    for query, count in (("", 8), ("list=trust", 4), ("kind=address", 4), ("value=64500", 4), ("value=AS64500", 2)):
        pages = [server.api(backend.site, f"/v4/lists?limit=3&{query}")]
        while key := pages[-1].get("pagination_key"):
            pages.append(server.api(backend.site, f"/v4/lists?limit=3&pagination_key={key}&{query}"))
        ids = [entry["id"] for page in pages for entry in page["entries"]]
        assert len(ids) == len(set(ids)) == count
    assert values(server, backend.site, "list=block&kind=address&value=10.1.1.1/8") == ["10.0.0.0/8"]


def test_a_bad_request_names_its_fault_and_adds_nothing(backend):
    for fields, cause in (
        ({"list": "allow"}, "list"),
        ({"value": "Germany"}, "two-letter"),
        ({"value": "XX"}, "no country has the code XX"),
        ({"kind": "account", "value": "ann "}, "a space"),
        ({"kind": "account", "value": "*@mailinator.com"}, "no patterns"),
        ({"kind": "account", "value": "a@example.com,b@example.com"}, "more than one"),
        ({"value": None}, "value"),
        ({"note": "\ud800"}, "the body"),
        ({"note": "a" * 1001}, "note"),
        ({"expires_at": now_ms() // 1000 + 600}, "milliseconds"),
        ({"expires_at": 2**63}, "milliseconds"),
        ({"expiry": 1}, "expiry"),
    ):
        refusal = backend.refusal("/v4/lists", "POST", COUNTRY | fields)
        assert (refusal.status, cause in refusal.message) == (400, True), refusal.message
    for query in ({"kind": "ip"}, {"kind": "asn", "value": "x"}, {"pagination_key": "x"}, {"limit": 1001}):
        assert backend.refusal("/v4/lists", **query).status == 400
    assert backend.call("/v4/lists") == {"entries": []}


def test_a_doubtful_entry_is_stored_on_request_and_can_be_found_and_removed(backend, server):
    """Earlier releases stored such entries unasked."""
    name = backend.site.name
    add(backend, value="XX", exact=True)
    with pytest.raises(RuntimeError, match="--exact"):
        server.cli("list", "add", name, "block", "account", "ann ")
    server.cli("list", "add", name, "block", "account", "ann ", "--exact")
    assert values(server, backend.site) == ["XX", "ann "]
    assert values(server, backend.site, "kind=country&value=xx") == ["XX"]
    server.cli("list", "remove", name, "block", "country", "XX")
    server.cli("list", "remove", name, "block", "account", "ann ")
    assert values(server, backend.site) == []


def test_the_dashboard_refuses_slips_and_its_export_imports_whole(backend, server, tmp_path):
    other = Backend(server)
    with Analyst(server, backend.site.secret_key) as analyst:
        assert "has no rules" in analyst.submit("/rules", text="# later").text
        for value, status in (("ann ", 400), ("*@example.com", 400), ("+4915112345678", 200)):
            assert analyst.submit("/lists", list="block", kind="account", value=value).status_code == status
        analyst.submit("/actions", action="block", account=packed("*bob "), confirmed="yes").raise_for_status()
        (tmp_path / "lists.csv").write_bytes(analyst.get("/lists?format=csv").content)
    server.cli("list", "import", other.site.name, tmp_path / "lists.csv")
    assert values(server, other.site) == values(server, backend.site) == ["*bob ", "+4915112345678"]


def test_erasure_takes_trust_entries_and_leaves_block_entries(backend):
    visitor_id = backend.visit(linked_id="ann").visitor_id
    for name in ("block", "trust"):
        add(backend, list=name, kind="visitor", value=visitor_id)
        add(backend, list=name, kind="account", value="ann")
    backend.call("/v4/visitors", "DELETE", linked_id="ann")
    left = [(entry["list"], entry["value"]) for entry in backend.call("/v4/lists")["entries"]]
    assert left == [("block", visitor_id), ("block", "ann")]


def test_an_import_is_all_or_nothing_and_goes_with_its_site(backend, server, tmp_path):
    name, path = backend.site.name, tmp_path / "accounts.csv"
    lines = "email;reason\r\n" + "".join(f"zoë{number % 6000};fraud\r\n" for number in range(6100))
    path.write_text(lines + "a;b;c\r\n", encoding="utf-8-sig")
    with pytest.raises(RuntimeError, match="line 6102"):
        server.cli("list", "import", name, path, "--list", "block")
    assert values(server, backend.site) == []
    path.write_text(lines, encoding="utf-8-sig")
    assert server.cli("list", "import", name, path, "--list", "block") == "Imported 6,000 entries.\n"
    with pytest.raises(RuntimeError, match="no entry for the account 'bob'"):
        server.cli("list", "remove", name, "block", "account", "zoë1", "bob")
    server.cli("list", "remove", name, "block", "account", "zoë1", "zoë2")
    shown = json.loads(server.cli("list", "show", name, "--json"))["entries"]
    assert sorted(entry["value"] for entry in shown) == sorted(f"zoë{number}" for number in (0, *range(3, 6000)))
    server.cli("site", "remove", name, "--yes")
    eventually(lambda: not Journal(server.data_dir).prefixes(Kind.LIST, backend.site_id, 1), 60)


@pytest.mark.extended
def test_entries_and_rules_outlive_an_emptied_redis_and_a_restore(start, tmp_path, clickhouse, new_redis):
    redis = new_redis()
    flags = "--redis", f"a={redis.url}", "--clickhouse", clickhouse.url(clickhouse.new_database())
    one, two = (Tracio(tmp_path / name, *flags, workers=1) for name in ("one", "two"))
    two.environment = {"TRACIO_SECRET_FILE": str(one.data_dir / "secret")}
    site = start(one).add_site()
    (tmp_path / "rules.toml").write_text(rules := one.cli("rules", "starter"))
    one.cli("rules", "set", site.name, tmp_path / "rules.toml")
    gone = one.api(site, "/v4/lists", "POST", COUNTRY)
    one.cli("list", "add", site.name, "trust", "asn", "AS64500", "--expires", "1d")
    redis.client.flushall()
    eventually(lambda: redis.client.exists("tracio:control"))
    start(two)
    eventually(lambda: values(two, site) == ["64500", "DE"], tolerate=ApiError)
    two.api(site, f"/v4/lists/{gone['id']}", "DELETE")
    eventually(lambda: values(one, site) == ["64500"])
    assert '"error"' not in one.log + two.log

    one.cli("backup", tmp_path / "backup.tar.gz")
    redis.stop()
    assert run_tracio("restore", tmp_path / "backup.tar.gz", "--data-dir", tmp_path / "restored").returncode == 0
    one.data_dir = tmp_path / "restored"
    assert [entry["value"] for entry in json.loads(one.cli("list", "show", site.name, "--json"))["entries"]] == [
        "64500"
    ]
    assert one.cli("rules", "show", site.name) == rules
