"""Files of rules: reading them, running them, the starter file, the manual's examples, and the commands."""

import contextlib
import re
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.test_readme import ROOT, blocks
from tracio.base.errors import OperatorError
from tracio.cli import main
from tracio.cli.site_file.file import read_sites
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.control.sites import add_site
from tracio.decisions.rules import InvalidRules, RuleSet, rules_of, stored
from tracio.decisions.rules.inputs import INPUTS

STARTER = (files("tracio.decisions.rules") / "starter.toml").read_text()


def rule(when="true", name="a", then="block", more=""):
    return f"[[rule]]\nid = '{name}'\nwhen = ''' {when} '''\nthen = '{then}'\n{more}\n"


def ids(rules):
    return [each.id for each in rules]


def test_matches_shadows_and_failures_are_kept_apart():
    rules = RuleSet.parse(
        rule("1 / visitor.accounts > 0", "fails")
        + rule(name="watched", more="shadow = true")
        + rule(name="plain", then="Review")
        + rule("event.vpn", "absent")
        + rule(name="firm", more="always = true\nmessage = 'No.'")
    )
    inputs = {"visitor": {"accounts": 0}, "event": {}}
    matched, shadow, failed = rules.evaluate(inputs, trusted=False)
    assert [(each.id, each.then, each.message) for each in matched + failed] == [
        ("plain", "review", "The rule plain matched."),
        ("firm", "block", "No."),
        ("fails", "block", "divide by zero"),
    ]
    assert ids(shadow) == ["watched"]
    assert list(map(ids, rules.evaluate(inputs, trusted=True))) == [["firm"], [], []]


@pytest.mark.parametrize(
    ("when", "without", "with_one"),
    [
        ("account == null", True, False),
        ("!has(account.id)", True, False),
        ("has(account.id)", False, True),
        ("account != null && account.new_device", False, True),
        ("account.new_device", False, True),
        ("!account.new_device", False, False),
        ('account["id"] == "a"', False, True),
        ('!(account)["new_" + "device"]', False, False),
        ('account["id"].startsWith("a") || true', True, True),
        ('[account].exists(each, each["id"] == "a")', False, True),
        ('"id" in account', False, True),
        ('"é😀" != "" &&\n!("id" in account) && !has((.account).id)', True, False),
        ('has(event["ip_info"].v4) || event["ip_info"]["v4"]["asn"] == "1"', False, False),
    ],
)
def test_a_missing_account_can_be_asked_for_in_each_way(when, without, with_one):
    rules = RuleSet.parse(rule(when))
    outcomes = [rules.evaluate(inputs) for inputs in ({}, {"account": {"id": "a", "new_device": True}})]
    assert [(bool(each.matched), each.failed) for each in outcomes] == [(without, []), (with_one, [])]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rule("visitor.accounts >"), "rule 'a': Syntax error"),
        (rule("visitor.acounts > 1"), "rule 'a': .* did you mean `visitor.accounts`"),
        (rule("has(event.ip_info.v4.ASN)"), "did you mean `event.ip_info.v4.asn`"),
        (rule("event.vpn.relay"), "`event.vpn` has no fields"),
        (rule("event.tags.amount > 500"), "`event` has no field `tags`; .* `facts`"),
        (rule("action.lowerAscii() == 1"), r"\(string, int\)"),
        (rule("event.country_code == 'DE'"), "did you mean `event.ip_info.v4.geolocation.country_code`"),
        (rule("event.colour == 'red'"), "`event` has no field `colour`; it has .*timestamp"),
        (rule("event.ip_info.v4.geolocation.city_name == 'Oslo'"), "has no field `city_name`"),
        (rule("event.linked_id == 'ann'"), "`event` has no field `linked_id`"),
        (rule("event['tracio']['joint'] == 'new'"), "did you mean `event.tracio.joined`"),
        (rule("'mail' in account"), "`account` has no field `mail`"),
        (rule("event.tracio.risk.exists(each, each.pionts > 1)"), r"did you mean `event.tracio.risk\[\].points`"),
        (rule("event.tracio.risk[0].weight > 1"), "has no field `weight`"),
        (rule("has(event.bot) && event.bot != null && event.bot == 1"), r"\(string, int\)"),
        (rule("visitor.accounts * 1.5 > 2.0"), r"\(int, double\)"),
        (rule("user.id == 'a'"), "`user` is an unknown variable"),
        (rule("event.bot == true"), r"types do not fit.*\(string, bool\)"),
        (rule("event.ip_info.v4.asn == 64500"), r"\(string, int\)"),
        (rule("visitor.accounts"), "not true or false"),
        (rule() + rule(), "rule 'a': an earlier rule has the same id"),
        (rule(then="allow"), "rule 'a': `then` must be \"review\" or \"block\", not 'allow'"),
        (rule(more="shadw = true"), "did you mean `shadow`"),
        (rule(more="shadow = 'yes'"), "rule 'a': Expected `bool`"),
        (rule() + "[[rule]]\nwhen = 'true'\nthen = 'block'", "rule number 2: .*`id`"),
        (rule().replace("[[rule]]", "[rule]"), "two pairs of brackets"),
        (rule().replace("[[rule]]", "[[rules]]"), "'rules' stands outside any rule"),
        (rule() + "id = 'b'\n", "not valid TOML.*line"),
        ("a = " + "[" * 5000, "nested too deeply"),
        *((text, "has no rules.*rules clear") for text in ("", "# later\n", "rule = []")),
        ("#" * 70_000, "over 65,536 bytes"),
        ("".join(rule(name=number) for number in range(201)), "the limit is 200"),
        ("".join(rule("findings.all(a, findings.all(b, a == b))", number) for number in range(99)), "100,000 steps"),
    ],
    ids=lambda text: text[-40:],
)
def test_a_bad_file_is_refused_with_the_rule_and_the_cause(text, cause):
    with pytest.raises(InvalidRules, match=cause):
        RuleSet.parse(text)


@pytest.mark.parametrize(
    "when",
    [
        "has(event.bot) && event.bot != null && has((event).vpn)",
        "event.suspect_score == 7.0 || event.suspect_score > .5 || visitor.accounts > 1u || event.timestamp > 1e3",
        "event.identification.confidence.score < 1",
        "event.tracio.joined == 'hardware' && event.bot_info.name == 'a' && visitor.accounts in [1.0, 2.5]",
        "event.exists(key, key == 'vpn') && event[action] == true && 'a' in findings",
        "event.tracio.risk.exists(event, event.points > 1)",
        "action == 'visitor.acounts' // event.vpm\n",
        "event['bot'] == 'bad' && findings.size() > 0 && {'a': {'event': 1}}.a.event == 1",
        *blocks("docs/rules.md", "cel")[0].splitlines(),
    ],
)
def test_valid_cel_passes_the_checks(when):
    assert ids(RuleSet.parse(rule(when)).rules) == ["a"]


@pytest.mark.parametrize(
    "when", ["event.colour == 'red'", "visitor.accounts * 1.5 > 2.0", "matches(action, '(')", "event['vpm']"]
)
def test_a_stored_rule_loads_though_it_would_now_be_refused(when):
    with pytest.raises(InvalidRules):
        RuleSet.parse(rule(when))
    stored = RuleSet.parse(rule(f"{when} || true", more="weight = 2"), is_new=False)
    assert ids(stored.evaluate({"event": {}}).matched) == ["a"]


@given(st.integers(0, len(STARTER)), st.integers(0, 9), st.text(max_size=5) | st.sampled_from("[]=\"'.()\n"))
def test_a_damaged_file_runs_or_is_refused(place, cut, inserted):
    with contextlib.suppress(InvalidRules):
        assert RuleSet.parse(STARTER[:place] + inserted + STARTER[place + cut :]).evaluate(visit()).failed == []


def visit(action="signup", findings=(), accounts=1, recent=1, nearby=1, devices=1, is_new=True, **event):
    def counts(count):
        return dict.fromkeys(("decisions", "recent_accounts"), dict.fromkeys(INPUTS["address"]["decisions"], count))

    return {
        "action": action,
        "visitor": {"accounts": accounts, "related_accounts": accounts, **counts(recent)},
        "account": {"new_device": is_new, "devices": devices},
        "address": counts(nearby),
        "network": counts(nearby),
        "findings": list(findings),
        "event": {"bot": "not_detected", "tampering": False, "tracio": {"match": "token"}, **event},
    }


@pytest.mark.parametrize(
    ("inputs", "asked"),
    [
        (visit(), []),
        (visit(vpn=True, incognito=True, privacy_settings=True, developer_tools=True, virtual_machine=True), []),
        (visit(nearby=500, ip_blocklist={"tor_node": True}), []),
        (visit("login", accounts=3, recent=3, devices=4, is_new=False), []),
        (visit("login"), ["review"]),
        (visit("checkout", findings=["copied_token"]), ["review"]),
        (visit("login", findings=["unverified_client"], is_new=False), ["review"]),
        (visit(bot="bad"), ["review"]),
        (visit(accounts=2), ["review"]),
        (visit("login", devices=2, tampering=True), ["review"]),
        (visit("login", recent=6, is_new=False), []),
        (visit("login_failed", recent=6), ["review"]),
        (visit(accounts=2, is_new=False), []),
    ],
)
def test_the_starter_file_passes_honest_people_and_stops_the_rest(inputs, asked):
    rules = RuleSet.parse(STARTER)
    matched, _, failed = rules.evaluate(inputs)
    assert ([each.then for each in matched], failed) == (asked, [])


def test_the_trust_list_does_not_lift_the_starter_rules_against_a_thief():
    outcome = RuleSet.parse(STARTER).evaluate(visit("login", findings=["copied_token"]), trusted=True)
    assert ids(outcome.matched) == ["new-device", "copied-token"]


@pytest.mark.parametrize("action", ["signup", "login", "renewal", None])
@pytest.mark.parametrize("account", [{"id": "ann", "new_device": True, "devices": 1, "known": False}, None])
def test_no_starter_rule_fails_without_an_event(action, account):
    inputs = {"visitor": None, "event": None, "account": account} | ({"action": action} if action else {})
    matched, shadow, failed = RuleSet.parse(STARTER).evaluate(inputs)
    assert (ids(matched), shadow, failed) == (["new-device"] if action == "login" and account else [], [], [])


def test_the_manual_names_every_field_and_its_file_is_good():
    def names(shape):
        if isinstance(shape, list):
            return names(shape[0])
        return {word for name in shape for word in (name, *names(shape[name]))} if isinstance(shape, dict) else set()

    assert names(INPUTS) <= set(re.findall(r"\w+", (ROOT / "docs/rules.md").read_text()))
    assert ids(RuleSet.parse(blocks("docs/rules.md", "toml")[0]).rules) == ["one-trial"]


def test_a_file_of_sites_cannot_clear_rules_by_an_empty_file_and_stored_comments_still_load(tmp_path):
    (tmp_path / "sites.toml").write_text('[[site]]\nname = "shop"\nrules_file = "rules.toml"')
    for text in ("", "# later\n"):
        (tmp_path / "rules.toml").write_text(text)
        with pytest.raises(OperatorError, match=r"rules\.toml: the file has no rules"):
            read_sites(tmp_path / "sites.toml")
        assert RuleSet.parse(text, is_new=False).rules == []


def test_rules_are_set_shown_kept_after_a_bad_file_and_cleared(tmp_path, capsys, monkeypatch):
    registry, path = Registry(Settings(data_dir=str(tmp_path / "data"))), tmp_path / "rules.toml"
    registry.edit(lambda control: add_site(control, "shop"))

    def run(*arguments):
        return main(["rules", *map(str, arguments), "--data-dir", str(tmp_path / "data")]), *capsys.readouterr()

    def current():
        return rules_of(registry.latest().site("shop"))

    assert current().rules == []
    for encoding, newline in (("utf-8-sig", "\r\n"), ("utf-16", "\r")):
        path.write_text(run("starter")[1], encoding=encoding, newline=newline)
        assert run("set", "shop", path) == (0, "shop has 18 rules, 1 in shadow.\n", "")
    first = current()
    for bad, cause in ((rule("1 +").encode(), "rule 'a': Syntax"), (b"", "has no rules")):
        path.write_bytes(bad)
        status, _, error = run("set", "shop", path)
        assert (status, cause in error) == (1, True)
    monkeypatch.setattr(stored, "MAX_ALL_RULES_LENGTH", 10)
    path.write_text(rule())
    assert "all sites' rules" in run("set", "shop", path)[2]
    registry.edit(lambda control: add_site(control, "another"))
    assert current() is first
    assert run("show", "shop")[1].splitlines() == STARTER.splitlines()
    assert (run("clear", "shop")[0], current().rules, run("show", "shop")[1]) == (0, [], "")
