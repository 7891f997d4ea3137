"""An action does what its confirmation says."""

import re

from tests.decisions.deciding import rule
from tests.harness.processes import eventually
from tracio.base.clock import DAY_MS, now_ms
from tracio.processes.admin.dashboard.forms import packed


def act(analyst, action, **form):
    return analyst.read(analyst.submit("/actions", action=action, confirmed="yes", back="/lists", **form))


def entries(backend):
    """The days left, and the note, by value."""
    return {
        each["value"]: (each.get("expires_at") and round((each["expires_at"] - now_ms()) / DAY_MS), each["note"])
        for each in backend.call("/v4/lists")["entries"]
    }


def offered(answer):
    return re.findall(r'name="entry" value="(\w+)"', answer.text)


def test_a_block_keeps_the_stronger_entry_and_its_note(backend, analyst):
    act(analyst, "block", account=packed("ever"), note="chargebacks")
    act(analyst, "block", account=packed("day"), note="odd", days="1")
    act(analyst, "block", account=[packed("ever"), packed("day"), packed("new")], note="ring", days="7")
    assert entries(backend) == {"ever": (None, "chargebacks"), "day": (7, "odd; ring"), "new": (7, "ring")}
    assert "Nothing changed" in act(analyst, "block", account=packed("ever"), days="1")


def test_one_confirmation_unblocks_an_account_and_its_devices(backend, analyst):
    visitor_ids = [packed(backend.pair(device, "ann").visitor_id) for device in (1, 2)]
    act(analyst, "block", account=packed("ann"), visitor=visitor_ids)
    preview = analyst.submit("/actions", action="unlist", account=packed("ann"))
    assert "would still keep the account out" in analyst.read(preview) and len(offered(preview)) == 3
    for _ in range(2):  # a double click
        assert "Taken off the list" in act(analyst, "unlist", entry=offered(preview))
    eventually(lambda: backend.decide(backend.visit(1), "ann")["decision"] == "allow")


def test_trust_lasts_a_month_and_says_what_it_skips_and_what_outweighs_it(backend, analyst):
    act(analyst, "block", visitor=packed(backend.pair(1, "ann").visitor_id))
    preview = analyst.submit("/actions", action="trust", account=packed("ann"))
    assert "Trust skips all rules" in analyst.read(preview)
    assert "still blocked" in act(analyst, "trust", account=packed("ann"))
    assert "Trusted." in act(analyst, "trust", account=packed("ann"), entry=offered(preview), days="90")
    analyst.submit("/lists", list="trust", kind="account", value="bob", days="").raise_for_status()
    assert entries(backend) == {"ann": (90, ""), "bob": (30, "")}


def test_erasing_a_blocked_device_warns_that_its_ban_goes(backend, analyst):
    act(analyst, "block", visitor=(device := packed(backend.visit().visitor_id)))
    assert "lifts the ban on 1 device" in analyst.read(analyst.submit("/actions", action="erase", visitor=device))


def test_an_entry_that_expires_leaves_the_pages_and_blocks_no_more(backend, analyst):
    backend.pair(1, "ann")
    entry = {"list": "block", "kind": "account", "value": "ann", "note": "cooling off"}
    backend.call("/v4/lists", "POST", entry | {"expires_at": now_ms() + DAY_MS})
    assert "cooling off" in analyst.text("/account", linked_id="ann") and "until" in analyst.text("/lists")
    backend.call("/v4/lists", "POST", entry | {"expires_at": now_ms() + 3_000})
    eventually(lambda: "No entries" in analyst.text("/lists"))
    assert "List entries" not in analyst.text("/account", linked_id="ann")
    assert backend.decide(backend.visit(1), "ann")["decision"] == "allow"


def test_a_bad_entry_keeps_its_form(backend, analyst):
    answer = analyst.submit("/lists", list="block", kind="country", value="Atlantis", note="my reasons")
    assert answer.status_code == 400 and 'value="Atlantis"' in answer.text and 'value="my reasons"' in answer.text


def test_the_audit_log_says_how_the_rules_changed_and_brings_back_earlier_ones(backend, analyst):
    first = rule("many", "visitor.accounts > 3", shadow=True)
    analyst.set_rules(first)
    analyst.set_rules(rule("many", "visitor.accounts > 3"))
    page = analyst.text("/audit-log")
    assert page.index("rule many: turned on, from shadow") < page.index("added rule many in shadow")
    earlier = analyst.get(re.search(r"/rules\?before=\d+", analyst.get("/audit-log").text)[0])
    assert " ".join(first.split()) in analyst.read(earlier)


def test_saving_twice_succeeds_twice_and_is_recorded_once(analyst):
    form = {"text": rule("many", "visitor.accounts > 3"), "base": analyst.field(analyst.get("/rules"), "base")}
    form |= {"tried": analyst.field(analyst.submit("/rules", **form), "tried"), "save": "yes", "back": "/rules"}
    assert all("The rules are saved" in analyst.submit("/rules", **form).text for _ in range(2))
    assert len(analyst.rows("/audit-log")) == 1


def test_a_trial_compares_with_the_rules_in_force(backend, analyst):
    backend.pair(1, "ann")
    backend.pair(1, "bob")
    analyst.set_rules(text := rule("second", "visitor.accounts > 1", "review"))
    base = analyst.field(analyst.get("/rules"), "base")
    assert "None would change" in analyst.submit("/rules", text=text + "# the same\n", base=base).text
    harder = analyst.submit("/rules", text=text.replace("review", "block"), base=base)
    assert "1 would go from review to block" in analyst.read(harder)
