from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import Backend, ids
from tracio.stores.clickhouse.schema.tables import Holds, tables_of

ANN = "ann-to-be-erased"


def test_a_dry_run_says_what_would_go_and_changes_nothing(backend):
    first, _, _ = backend.pair(1, ANN), backend.pair(1, "bob"), backend.visit(1)
    entry = backend.call("/v4/lists", "POST", {"list": "block", "kind": "visitor", "value": first.visitor_id})
    whole = backend.call("/v4/visitors", "DELETE", linked_id=ANN, dry_run="true")
    assert whole == {
        **{"visitor_ids": [first.visitor_id], "linked_ids": [ANN, "bob"], "block_entries": [entry]},
        **{"events": 3, "decisions": 2, "pairs": 2},
    }
    alone = backend.call("/v4/accounts", "DELETE", linked_id=ANN, dry_run="true")
    assert alone == {
        "visitor_ids": [],
        "linked_ids": [ANN],
        "block_entries": [],
        "events": 1,
        "decisions": 1,
        "pairs": 1,
    }
    assert len(backend.found()) == 3
    assert backend.decide(backend.visit(1), "bob")["visitor"]["accounts"] == 2


def test_an_account_goes_at_once_and_the_others_on_its_device_stay(backend):
    anns, bobs = backend.pair(1, ANN), backend.pair(1, "bob")
    claimed, named = backend.visit(1, linked_id=ANN), backend.visit(1)
    backend.decide(named, ANN, confirm=False)
    assert backend.call("/v4/accounts", "DELETE", linked_id=ANN)["events"] == 2
    assert backend.found() == ids(named, bobs)
    assert backend.refusal(f"/v4/events/{anns.event_id}").status == 404
    assert backend.call("/v4/export", linked_id=ANN) is None
    assert [each["linked_id"] for each in backend.call("/v4/decisions")["decisions"]] == ["bob"]
    assert backend.call("/v4/connections", visitor_id=anns.visitor_id, claimed="true")["accounts"] == ["bob"]
    assert backend.decide(claimed, "cy")["decision"] == "block"
    again = backend.decide(back := backend.visit(1), ANN)
    assert back.visitor_id == anns.visitor_id
    assert (again["visitor"]["accounts"], again["account"]["new_device"]) == (2, True)


def test_no_table_keeps_an_erased_name_and_what_comes_later_stays(clickhouse, start, tmp_path):
    database = clickhouse.new_database()
    backend = Backend(start(Tracio(tmp_path / "data", "--clickhouse", clickhouse.url(database), workers=1)))
    analyst = start(Analyst(backend.server, backend.site.secret_key))

    def tables_with(text):
        held = {
            table: clickhouse.query(f"SELECT * FROM {database}.{table}")
            for table in tables_of(Holds.EVENTS, Holds.AUDIT_ENTRIES)
        }
        return {table for table, rows in held.items() if text in str(rows)}

    backend.pair(1, ANN)
    backend.decide(named := backend.visit(1), ANN, confirm=False)
    backend.decide(corrected := backend.visit(1, linked_id=ANN), "bob")
    backend.patch(moved := backend.pair(1, ANN), linked_id="cy")
    backend.pair(1, "dee")
    other = backend.pair(2, "eve").visitor_id
    for kind, value in (("account", ANN), ("visitor", other)):
        backend.call("/v4/lists", "POST", {"list": "trust", "kind": kind, "value": value})
    for path in ("/", "/rings", "/rules", "/reviews", "/accounts?q=ANN", f"/account?linked_id={ANN}", "/health"):
        assert analyst.get(path).status_code == 200, path
    assert "4 accounts" in analyst.text("/connections", linked_id=ANN, claimed="true")
    assert tables_with(ANN) == {"events", "event_links", "event_updates", "decisions", "audit_log"}
    backend.call("/v4/accounts", "DELETE", linked_id=ANN)
    backend.call("/v4/accounts", "DELETE", linked_id="dee")
    later = backend.pair(1, "dee")
    backend.call(f"/v4/visitors/{other}", "DELETE")
    eventually(lambda: not tables_with(ANN) and not tables_with(other), timeout_s=180)
    eventually(lambda: "purged erased accounts" in backend.server.log, timeout_s=60)
    assert backend.found() == ids(later, moved, corrected, named)
    assert [backend.event(each).get("linked_id") for each in (later, moved, corrected)] == ["dee", "cy", "bob"]
    assert backend.decide(backend.visit(1), "dee")["account"]["new_device"] is False
    assert "erase an erased account" in analyst.text("/audit-log", subject=ANN)
