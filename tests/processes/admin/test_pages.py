"""What the pages say, apart from how a browser shows it."""

import csv
import io
import re
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from tests.harness import devices
from tests.harness.processes import eventually
from tests.processes.admin.backend import HOSTILE, ids
from tracio._core.identity.score import TERMS
from tracio.processes.admin.dashboard.downloads import csv_chunks, fields
from tracio.processes.admin.dashboard.evidence import evidence_in_words
from tracio.processes.admin.dashboard.forms import packed
from tracio.processes.admin.dashboard.listing import PAGE_EVENTS

RULES = """
[[rule]]
id = "second"
when = "visitor.accounts > 1"
then = "review"
[[rule]]
id = "watched"
when = "visitor.accounts > 0"
then = "block"
shadow = true
"""


def test_a_visitors_page_has_all_its_accounts_and_pages_go_both_ways(backend, analyst):
    visits = [backend.visit(1, linked_id="oldest"), *(backend.visit(1) for _ in range(2 * PAGE_EVENTS))]
    assert "1 account in the last 90 days Account Link Events Last seen oldest claimed" in analyst.text(
        f"/visitors/{visits[0].visitor_id}"
    )

    def follow(page, label):
        found = re.search(rf'href="([^"]*)">[^<]*{label} events', page)
        return found and analyst.get(found[1].replace("&amp;", "&")).text

    def shown(page):
        return re.findall(r'href="/events/([^"]+)"', page)

    first = analyst.get("/events").text
    third = follow(second := follow(first, "Older"), "Older")
    assert sorted(shown(first) + shown(second) + shown(third)) == sorted(ids(*visits))
    assert shown(back := follow(third, "Newer")) == shown(second)
    assert shown(top := follow(back, "Newer")) == shown(first)
    assert not follow(top, "Newer") and not follow(third, "Older")


def test_accounts_are_found_by_part_of_their_name_in_any_case(backend, analyst):
    backend.pair(1, "Żaneta@example.com")
    backend.decide(backend.visit(2), "never-żANETA", confirm=False)
    backend.visit(3, linked_id="100%")
    assert [row["name"] for row in analyst.rows("/accounts", q="ŻANET")] == ["never-żANETA", "Żaneta@example.com"]
    assert [row["name"] for row in analyst.rows("/accounts", q="%")] == ["100%"]
    assert "Żaneta@example.com" in analyst.text("/events", q="żan")


def test_filters_narrow_a_search_and_its_export(backend, analyst):
    analyst.set_rules(RULES)
    signals = devices.honest(devices.laptop(9))
    clean = backend.server.client(backend.site).identify(signals, headers=devices.browser_headers(signals))
    allowed, reviewed = backend.pair(1, "ann"), backend.visit(1)
    backend.decide(reviewed, "bob")

    def found(**query):
        return [row["event_id"] for row in analyst.rows("/events", **query)]

    assert found(finding="", country="") == ids(reviewed, allowed, clean)
    assert found(decision="review") == backend.found(decision="review") == ids(reviewed)
    assert found(finding="unverified_client") == found(score=6) == ids(reviewed, allowed)
    assert found(q="ann", decision="allow") == ids(allowed)
    assert found(score=7) == found(country="de") == found(end="2020-01-01T10:00") == []
    assert found(q="an", decision="allow") == ids(allowed)
    minute = datetime.fromtimestamp(backend.event(reviewed)["timestamp"] / 1000, UTC)
    assert found(decision="review", end=f"{minute:%Y-%m-%dT%H:%M}") == ids(reviewed)
    refused = analyst.get("/events?country=Germany")
    assert refused.status_code == 400 and 'value="Germany"' in refused.text and "not used: country" in refused.text


def test_a_long_ring_is_exported_whole_or_marked(backend, analyst):
    for device in range(8):
        backend.pair(device, f"account-{device}")
        backend.pair(device, f"account-{device + 1}")
    rows = analyst.rows("/connections", linked_id="account-0")
    assert len(rows) == 16 and all(row["complete"] for row in rows) and rows[-1]["account_step"] == 16
    (ring,) = analyst.rows("/rings")
    assert (ring["accounts"], ring["shared_devices"]) == (9, 8)
    assert "8 devices and 9 accounts 8 shared devices" in analyst.text("/connections", linked_id="account-0")
    part = analyst.get("/connections?linked_id=account-0&depth=6&format=jsonl")
    assert "in-part" in part.headers["content-disposition"] and '"complete":false' in part.text


def test_every_term_of_the_model_has_plain_words():
    assert not [term for term in TERMS.values() if re.search("[_.]|index", evidence_in_words(term))]
    assert len(set(map(evidence_in_words, TERMS.values()))) == len(TERMS)


def test_a_whole_address_is_found_on_a_site_that_truncates(backend, analyst):
    backend.server.cli("site", "set", backend.site.name, "--truncate-addresses")
    eventually(lambda: backend.event(backend.visit(9))["ip_address"].endswith(".0"))
    for address in ("203.0.113.77", "2001:db8:1:2::9"):
        visit = backend.visit(1, address)
        assert [row["event_id"] for row in analyst.rows("/events", q=address)] == ids(visit)
        assert backend.found(ip_address=address) == ids(visit)


@given(st.text(alphabet='=+-@;,"\t\r\n \0a1＝'))
def test_no_cell_of_a_csv_file_starts_a_formula(name):
    text = b"".join(csv_chunks([[{"first": "x", "name": name}]], fields("first", "name"))).decode("utf-8-sig")
    _, (_, cell) = csv.reader(io.StringIO(text, newline=""))
    assert cell.replace("'", "") == name.replace("\0", "␀")
    for piece in re.split("[;\t\r\n]", cell):
        assert not piece.lstrip(' "').startswith(("=", "+", "-", "@", "＝"))


def test_a_verdict_leaves_the_queue_and_shows_on_its_event(backend, analyst):
    analyst.set_rules(RULES)
    backend.pair(1, "ann")
    judged, waiting = backend.visit(1), backend.visit(1)
    backend.decide(judged, "bob")
    backend.decide(waiting, "cy")
    analyst.submit("/reviews", event_id=judged.event_id, verdict="fraud", note=HOSTILE).raise_for_status()
    assert [row["event_id"] for row in analyst.rows("/reviews")] == ids(waiting)
    assert [(row["linked_id"], row["verdict"]) for row in analyst.rows("/reviews", show="closed")] == [("bob", "fraud")]
    event = backend.event(judged)
    assert (event["suspect"], event["tracio"]["review"]["note"]) == (True, HOSTILE)
    assert "second review 2 1 0 0" in analyst.text("/rules") and "watched block shadow 3 1 0 0" in analyst.text(
        "/rules"
    )
    assert "allow 1 33.3% review 2 66.7% block 0" in analyst.text("/")


def test_rules_are_saved_only_as_tried_and_over_those_that_were_seen(backend, analyst):
    backend.pair(1, "ann")
    backend.pair(1, "bob")
    base = analyst.field(analyst.get("/rules"), "base")
    trial = analyst.submit("/rules", text=RULES, base=base, save="yes")
    assert "<b>1</b> would go from allow to review" in trial.text
    broken = analyst.submit("/rules", text=RULES.replace("> 1", ">"), base=base)
    assert broken.status_code == 400 and "rule &#39;second&#39;" in broken.text and "watched" in broken.text
    assert "no rules" in analyst.text("/rules")
    analyst.set_rules(RULES.replace("second", "other"))
    late = analyst.submit("/rules", text=RULES, base=base, tried=analyst.field(trial, "tried"), save="yes")
    assert late.status_code == 400 and "meanwhile" in late.text
    assert [each["code"] for each in backend.decide(backend.visit(1), "cy")["reasons"]] == ["other"]


def test_an_erasure_shows_whose_events_it_takes_before_it_takes_them(backend, analyst):
    shared, _ = backend.pair(1, HOSTILE).visitor_id, backend.pair(1, "bob")
    preview = analyst.submit("/actions", action="erase_with_devices", account=packed(HOSTILE)).text
    assert "1 other account on these devices" in preview and "2 events, 2 decisions" in preview
    assert len(backend.found()) == 2
    analyst.submit("/actions", action="erase", account=packed(HOSTILE), visitor=packed(shared), confirmed="yes")
    assert backend.found() == []


def test_a_split_from_an_events_page_gives_a_new_id(backend, analyst):
    visit = backend.visit(1)
    assert "cannot be undone" in analyst.submit("/actions", action="split", event_id=visit.event_id).text
    assert backend.visit(1).visitor_id == visit.visitor_id
    analyst.submit("/actions", action="split", event_id=visit.event_id, confirmed="yes").raise_for_status()
    assert backend.visit(1).visitor_id != visit.visitor_id


def test_the_audit_log_has_each_change_export_and_erasure_by_key(backend, analyst):
    visit = backend.pair(1, "ann")
    entry = backend.call("/v4/lists", "POST", {"list": "block", "kind": "country", "value": "de", "note": HOSTILE})
    backend.call(f"/v4/lists/{entry['id']}", "DELETE")
    backend.patch(visit, suspect=True)
    backend.call("/v4/export", linked_id="ann")
    backend.call("/v4/pairs", "DELETE", visitor_id=visit.visitor_id, linked_id="ann")
    backend.call(f"/v4/events/{visit.event_id}/split", "POST")
    analyst.rows("/rings")
    backend.call("/v4/accounts", "DELETE", linked_id="ann", dry_run="true")
    backend.call("/v4/accounts", "DELETE", linked_id="ann")
    audit_entries = analyst.rows("/audit-log")[::-1]
    names = ["block", "lift block", "update event", "export events", "undo pair", "split", "export rings", "erase"]
    assert [each["deed"] for each in audit_entries] == names
    assert {each["author"] for each in audit_entries} == {entry["author"]}
    assert (audit_entries[0]["subjects"], audit_entries[0]["note"], audit_entries[-1]["subjects"]) == (
        ["DE"],
        HOSTILE,
        [""],
    )


def test_the_snippet_follows_a_proxys_scheme(analyst):
    analyst.headers.update({"X-Forwarded-Proto": "https", "Host": "id.example.com"})
    analyst.headers["Cookie"] = f"tracio_session={analyst.cookies['tracio_session']}"
    text = analyst.text("/install")
    assert 'src="https://id.example.com/v1/agent.js"' in text and "http://" not in text


def test_the_audit_log_has_changes_by_command(backend, analyst):
    backend.server.cli("list", "add", backend.site.name, "block", "account", "ann", "--note", "why")
    backend.server.cli("rules", "clear", backend.site.name)
    cleared, blocked = analyst.rows("/audit-log")
    assert (blocked["deed"], blocked["subjects"], blocked["note"]) == ("block", ["ann"], "why")
    assert cleared["deed"] == "clear rules" and cleared["author"].endswith(", by command")
