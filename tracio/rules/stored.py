"""A site's rules in the control document, where they stay as the operator wrote them."""

from tracio.config.control import Control, Site
from tracio.rules.ruleset import InvalidRules, RuleSet

MAX_ALL_RULES_LENGTH = 4_000_000  # of all sites: each host encrypts the whole document twice a second

_KEY = "rules"
_compiled: dict[int, tuple[str, RuleSet]] = {}  # by site ID


def text_of(site: Site) -> str:
    text: str = site.extra.get(_KEY, "")
    return text


def rules_of(site: Site) -> RuleSet:
    """Compiled only when the text has changed."""
    text, known = text_of(site), _compiled.get(site.id)
    if known is None or known[0] != text:
        known = _compiled[site.id] = text, RuleSet.parse(text, is_new=False)
    return known[1]


def store(control: Control, site_name: str, text: str) -> None:
    """The text must have been parsed. An empty one clears the rules."""
    extra = control.site(site_name).extra
    extra.pop(_KEY, None)
    if text:
        extra[_KEY] = text
        if sum(len(text_of(site)) for site in control.sites) > MAX_ALL_RULES_LENGTH:
            raise InvalidRules(f"all sites' rules together would be over {MAX_ALL_RULES_LENGTH:,} characters long")
