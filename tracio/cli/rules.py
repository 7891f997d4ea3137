"""`tracio rules`."""

import argparse
from importlib.resources import files
from typing import TYPE_CHECKING

from tracio.cli.options import Commands, add_command, add_group, notify, read_text, registry_of
from tracio.errors import OperatorError

if TYPE_CHECKING:
    from tracio.rules import RuleSet


def register(commands: Commands) -> None:
    actions = add_group(commands, "rules", "Manage the rules by which a site's events are decided.")
    setting = add_command(actions, "set", set_rules)
    for parser in (setting, add_command(actions, "show", show), add_command(actions, "clear", clear)):
        parser.add_argument("site", metavar="SITE")
    for parser in (setting,):
        parser.add_argument("file", metavar="FILE", help="the rules, in TOML; - for standard input")
    add_command(actions, "starter", starter, ["data_dir"])


def set_rules(arguments: argparse.Namespace) -> None:
    """Replace a site's rules. A running server follows within seconds. After a bad file, the old rules stay."""
    from tracio.rules.stored import store

    text, rules = _read(arguments.file)
    registry_of(arguments).edit(lambda control: store(control, arguments.site, text))
    count, shadow = len(rules.rules), sum(rule.shadow for rule in rules.rules)
    print(f"{arguments.site} has {count} rule{'s' * (count != 1)}" + (f", {shadow} in shadow." if shadow else "."))


def show(arguments: argparse.Namespace) -> None:
    """Print a site's rules, as they were set."""
    from tracio.rules.stored import text_of

    if text := text_of(registry_of(arguments, read_only=True).latest().site(arguments.site)):
        print(text, end="")
    else:
        notify(f"{arguments.site} has no rules; `tracio rules starter` prints some to begin with")


def clear(arguments: argparse.Namespace) -> None:
    """Remove all of a site's rules."""
    from tracio.rules.stored import store

    registry_of(arguments).edit(lambda control: store(control, arguments.site, ""))
    print(f"{arguments.site} has no rules.")


def starter(_: argparse.Namespace) -> None:
    """Print commented rules against trial abuse, account takeover and bots."""
    print((files("tracio.rules") / "starter.toml").read_text(), end="")


def _read(path: str) -> tuple[str, "RuleSet"]:
    from tracio.rules.ruleset import MAX_RULES_BYTES, InvalidRules, RuleSet

    text = read_text(path, MAX_RULES_BYTES)
    try:
        rules = RuleSet.parse(text)
    except InvalidRules as error:
        raise OperatorError(f"{path}: {error}") from None
    for warning in rules.warnings:
        notify(f"warning: {warning}")
    return text, rules
