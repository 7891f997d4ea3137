"""`tracio rules`."""

import argparse
from typing import TYPE_CHECKING

from tracio.cli.options import Commands, add_command, add_group, notify, registry_of
from tracio.cli.recording import record
from tracio.cli.stored import add_period, read_rows

if TYPE_CHECKING:
    from tracio.decisions.backtest import Report
    from tracio.decisions.rules import RuleSet


def register(commands: Commands) -> None:
    actions = add_group(commands, "rules", "Manage the rules by which a site's events are decided.")
    setting = add_command(actions, "set", set_rules)
    trial = add_command(actions, "test", try_rules)
    for parser in (setting, trial, add_command(actions, "show", show), add_command(actions, "clear", clear)):
        parser.add_argument("site", metavar="SITE")
    for parser in (setting, trial):
        parser.add_argument("file", metavar="FILE", help="the rules, in TOML; - for standard input")
    add_period(trial)
    add_command(actions, "starter", starter, ["data_dir"])


def set_rules(arguments: argparse.Namespace) -> None:
    """Replace a site's rules. A running server follows within seconds. After a bad file, the old rules stay."""
    from tracio.decisions.rules.ruleset import read_rules

    text, rules = read_rules(arguments.file)
    _store(arguments, text, "set rules")
    count, shadow = len(rules.rules), sum(rule.shadow for rule in rules.rules)
    print(f"{arguments.site} has {count} rule{'s' * (count != 1)}" + (f", {shadow} in shadow." if shadow else "."))


def _store(arguments: argparse.Namespace, text: str, action: str) -> None:
    from tracio.decisions.rules.changes import subjects_of_change
    from tracio.decisions.rules.stored import store

    earlier = registry_of(arguments).edit(lambda control: store(control, arguments.site, text))
    record(arguments, arguments.site, action, subjects_of_change(earlier, text))


def try_rules(arguments: argparse.Namespace) -> None:
    """Run a file of rules over a site's recorded decisions, and show what would change. Nothing is set."""
    import msgspec

    from tracio.base.clock import DAY_MS, now_ms
    from tracio.decisions.backtest import backtest, look_back_ms
    from tracio.decisions.rules.ruleset import read_rules

    registry, (_, rules) = registry_of(arguments, read_only=True), read_rules(arguments.file)
    site = registry.latest().site(arguments.site)
    rules.require_retention(site.retention_days)
    days = arguments.days
    rows = read_rows(registry.settings, site, days + look_back_ms(rules, site) / DAY_MS if days and days > 0 else days)
    report = backtest(rules, rows, site, int(now_ms() - days * DAY_MS) if days else 0)
    if arguments.json:
        print(msgspec.json.encode(report).decode())
    else:
        _print_report(report, rules)


def _print_report(report: "Report", rules: "RuleSet") -> None:
    print(f"{report.decisions:,} recorded decision{'s' * (report.decisions != 1)}\n")
    print("  matches    fraud  legitimate  rule")
    for rule in rules.rules:
        failures = f"; failed on {report.failed[rule.id]:,}" if report.failed[rule.id] else ""
        counts = "{:9,}{fraud:9,}{legitimate:12,}".format(report.rules[rule.id], **report.labelled[rule.id])
        print(f"{counts}  {rule.id} ({'shadow' if rule.shadow else rule.then}{failures})")
    print("\nThese would change:" if report.changes else "\nNone would change.")
    for change, count in report.changes.most_common():
        print(f"{count:9,}  {change}")
    if report.examples:
        print("\nThe latest of them:")
    for each in report.examples:
        print(f"  {each.event_id}  {each.was} to {each.would_be}  {', '.join(each.rules)}".rstrip())


def show(arguments: argparse.Namespace) -> None:
    """Print a site's rules, as they were set."""

    if text := registry_of(arguments, read_only=True).latest().site(arguments.site).rules:
        print(text, end="")
    else:
        notify(f"{arguments.site} has no rules; `tracio rules starter` prints some to begin with")


def clear(arguments: argparse.Namespace) -> None:
    """Remove all of a site's rules."""
    _store(arguments, "", "clear rules")
    print(f"{arguments.site} has no rules.")


def starter(_: argparse.Namespace) -> None:
    """Print commented rules against trial abuse, account takeover, card testing and bots."""
    from tracio.decisions.rules.stored import starter_text

    print(starter_text(), end="")
