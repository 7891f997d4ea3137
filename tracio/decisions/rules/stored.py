"""A site's rules in the control document, where they stay as the operator wrote them."""

from importlib.resources import files

from tracio.control.document import Control, Site
from tracio.decisions.rules.ruleset import InvalidRules, RuleSet

MAX_ALL_RULES_LENGTH = 4_000_000  # of all sites: every edit encrypts and spreads the whole document

_compiled: dict[int, tuple[str, RuleSet]] = {}  # by site ID


def starter_text() -> str:
    return (files(__package__) / "starter.toml").read_text()


def rules_of(site: Site) -> RuleSet:
    """Compiled only when the text has changed."""
    text, known = site.rules, _compiled.get(site.id)
    if known is None or known[0] != text:
        known = _compiled[site.id] = text, RuleSet.parse(text, is_new=False)
    return known[1]


def store(control: Control, site_name: str, text: str) -> str:
    """The text must have been parsed. An empty one clears the rules. Returns the one that it replaces."""
    site = control.site(site_name)
    earlier, site.rules = site.rules, text
    RuleSet.parse(text, is_new=False).require_retention(site.retention_days)
    if sum(len(site.rules) for site in control.sites) > MAX_ALL_RULES_LENGTH:
        raise InvalidRules(f"all sites' rules together would be over {MAX_ALL_RULES_LENGTH:,} characters long")
    return earlier
