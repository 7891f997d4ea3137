"""Making sites, and reading what operators type for them."""

import re
import secrets
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any
from urllib.parse import urlsplit

from tracio._core.risk.table import MAX_POINTS, POSITIONS
from tracio.base.clock import HOUR_MS, now_ms
from tracio.base.errors import OperatorError
from tracio.base.user_files import suggestion
from tracio.control.document import ApiKey, Control, Site, random_id

DEMO_SITE = "tracio-demo"
DEFAULT_OVERLAP_HOURS = 24.0
ROLES = ("viewer", "analyst")
MAX_PEOPLE = 1_000
MAX_PERSON_LENGTH = 180
MAX_SITES = 10_000
MAX_ORIGINS = 1_000
MAX_NAME_LENGTH = 100
MAX_API_KEYS = 50
MAX_RETENTION_DAYS = 3_650
MAX_EVENT_LIFETIME_S = 3_600
MAX_TRUST_ACTIONS = 100
MAX_OVERLAP_HOURS = 24 * 365
MAX_DOMAIN_LENGTH = 253

_HOST = re.compile(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\]")
_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_COOKIE_DOMAIN = re.compile(rf"({_LABEL}\.)+(?![0-9]+$){_LABEL}")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://(?![:/])")
# What would otherwise be read as a host named "https", or as none
_BROKEN_SCHEME = re.compile(r"[a-z-]+ ?([:;] ?[/\\]|//).|https?([;/\\]|:(?![0-9]))")


def add_site(control: Control, name: str, origins: Iterable[str] = ()) -> tuple[Site, str]:
    """The new site and its secret key, which is not kept."""
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise OperatorError(f"a site's name is 1 to {MAX_NAME_LENGTH} printable characters")
    if any(site.name == name for site in control.sites):
        raise OperatorError(f"a site named {name!r} already exists")
    if len(control.sites) >= MAX_SITES:
        raise OperatorError(f"there are {MAX_SITES} sites, which is the limit")
    site_id = random_id()
    while any(site.id == site_id for site in control.sites):
        site_id = random_id()
    api_key, secret_key = ApiKey.generate()
    site = Site(site_id, name, f"pk_{secrets.token_hex(10)}", secrets.token_bytes(32), [api_key], read_origins(origins))
    site.created_at = now_ms()
    control.sites.append(site)
    return site, secret_key


def add_demo_site(control: Control) -> Site:
    site, _ = add_site(control, DEMO_SITE)
    site.deep_probes = site.show_risk = True
    return site


def is_local(site: Site) -> bool:
    """Until it is given origins, the demo site accepts only the server's own pages and loopback."""
    return site.name == DEMO_SITE and not site.origins


def describe_origins(site: Site) -> str:
    return ", ".join(site.origins) or ("this server's pages and loopback" if is_local(site) else "any origin")


def set_role(site: Site, person: str, role: str | None) -> None:
    """Names are compared in any letter case. None takes the role away."""
    name = person.strip().lower()
    if not 0 < len(name) <= MAX_PERSON_LENGTH or not name.isprintable():
        raise OperatorError(f"a person's name is 1 to {MAX_PERSON_LENGTH} printable characters")
    if role is None and name not in site.people:
        raise OperatorError(f"{name} has no role on {site.name}; `tracio site list` shows who has")
    others = {other: own for other, own in site.people.items() if other != name}
    if len(others) >= MAX_PEOPLE:
        raise OperatorError(f"a site can have {MAX_PEOPLE} people")
    site.people = others | ({name: role} if role else {})


def add_key(site: Site, *, read_only: bool = False) -> tuple[ApiKey, str]:
    site.api_keys = [key for key in site.api_keys if key.is_live]
    if len(site.api_keys) >= MAX_API_KEYS:
        raise OperatorError(f"a site can have {MAX_API_KEYS} keys; revoke one first")
    api_key, secret_key = ApiKey.generate(read_only=read_only)
    site.api_keys.append(api_key)
    return api_key, secret_key


def rotate_key(site: Site, overlap_hours: float, key_id: str | None = None) -> tuple[ApiKey, str]:
    """Replaces one key, or else all that can write. They keep working for the overlap, but never longer than before."""
    end = overlap_end(overlap_hours)
    old = [find_key(site, key_id)] if key_id else [key for key in site.api_keys if not key.read_only]
    for key in old:
        key.expires_at = min(key.expires_at or end, end)
    return add_key(site, read_only=any(key.read_only for key in old))


def overlap_end(hours: float) -> int:
    if not 0 <= hours <= MAX_OVERLAP_HOURS:
        raise OperatorError(f"the overlap is 0 to {MAX_OVERLAP_HOURS} hours")
    return now_ms() + round(hours * HOUR_MS)


def find_key(site: Site, key_id: str) -> ApiKey:
    for key in site.api_keys:
        if key.id == key_id:
            return key
    raise OperatorError(f"{site.name!r} has no key with that ID; `tracio site list` shows them")


def read_threshold(typed: str) -> float | None:
    if typed == "default":
        return None
    if not re.fullmatch(r"0?\.[0-9]{1,9}", typed) or not float(typed):
        raise OperatorError("the threshold is a probability between 0 and 1, such as 0.9, or `default`")
    return float(typed)


def read_retention(typed: str) -> int:
    if not re.fullmatch(r"[0-9]{1,4}", typed) or not 1 <= int(typed) <= MAX_RETENTION_DAYS:
        raise OperatorError(f"retention is 1 to {MAX_RETENTION_DAYS} days")
    return int(typed)


def read_pair_days(typed: str) -> int:
    if not re.fullmatch(r"[0-9]{1,4}", typed) or not 1 <= int(typed) <= MAX_RETENTION_DAYS:
        raise OperatorError(f"pairs last 1 to {MAX_RETENTION_DAYS} days")
    return int(typed)


def read_trust_actions(typed: Iterable[str]) -> list[str]:
    actions = list(dict.fromkeys(filter(None, typed)))
    if len(actions) > MAX_TRUST_ACTIONS or any(each != each.strip() or "," in each for each in actions):
        raise OperatorError(f"give up to {MAX_TRUST_ACTIONS} actions, each by itself, as in `login verify`")
    return actions


def read_no_event(typed: str) -> str:
    if (outcome := typed.strip().lower()) not in ("allow", "review", "block"):
        raise OperatorError(f"a missing event gets allow, review or block, not {typed!r}")
    return outcome


def read_event_lifetime(typed: str) -> int:
    if not re.fullmatch(r"[0-9]{1,4}", typed) or not 1 <= int(typed) <= MAX_EVENT_LIFETIME_S:
        raise OperatorError(f"an event's lifetime is 1 to {MAX_EVENT_LIFETIME_S} seconds")
    return int(typed)


def read_sure_confidence(typed: str) -> float:
    if not re.fullmatch(r"[01]|[01]?\.[0-9]{1,9}", typed) or float(typed) > 1:
        raise OperatorError("the sure confidence is a number from 0 to 1, such as 0.9")
    return float(typed)


def read_points(typed: Iterable[str]) -> dict[str, int | None]:
    """By the code of a finding. None is its default."""
    points: dict[str, int | None] = {}
    for each in (part for text in typed for part in text.split(",")):
        code, _, number = (part.strip() for part in each.lower().partition("="))
        if code not in POSITIONS:
            hint = suggestion(code, POSITIONS)
            raise OperatorError(f"no finding has the code {code!r}{hint or '; docs/risk.md lists them'}")
        if number != "default" and not (re.fullmatch("[0-9]{1,4}", number) and int(number) <= MAX_POINTS):
            raise OperatorError(f"give {code}=N, with 0 to {MAX_POINTS} points, or {code}=default")
        points[code] = None if number == "default" else int(number)
    return points


def with_points(site: Site, changes: dict[str, int | None]) -> dict[str, int]:
    return {code: points for code, points in (site.points | changes).items() if points is not None}


def read_cookie_domain(typed: str) -> str:
    """It goes into a Set-Cookie header as it is, so nothing but a host name may pass."""
    domain = typed.lower().removeprefix(".")
    if typed and not (typed.isascii() and len(domain) <= MAX_DOMAIN_LENGTH and _COOKIE_DOMAIN.fullmatch(domain)):
        raise OperatorError(f"{typed!r} is not a cookie domain such as example.com")
    return domain


def read_origins(typed: Iterable[str]) -> list[str]:
    origins = list(dict.fromkeys(map(_read_origin, typed)))
    if len(origins) > MAX_ORIGINS:
        raise OperatorError(f"a site can have {MAX_ORIGINS} origins; use *.example.com for many subdomains")
    return origins


def _read_origin(typed: str) -> str:
    """The origin as browsers spell it. A pasted address loses its path, and a bare host means HTTPS."""
    text = typed.strip()
    if _has_mistyped_scheme(text.lower()):
        raise OperatorError(f"{typed!r} has a mistyped scheme; start it with https://, http:// or an app's own")
    try:
        url = urlsplit(text if "://" in text else f"https://{text}")
        host, port = url.hostname or "", url.port
        host = f"[{host}]" if ":" in host else host.encode("idna").decode()
    except ValueError:
        host = ""
    if not _HOST.fullmatch(host):
        raise OperatorError(f"{typed!r} is not an origin such as https://example.com or *.example.com")
    return f"{url.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS.get(url.scheme)) else f":{port}")


def _has_mistyped_scheme(text: str) -> bool:
    """Apps choose their own schemes, so only those that are nearly HTTP's count."""
    found = _SCHEME.match(text)
    if not found:
        return bool(_BROKEN_SCHEME.match(text))
    if found[1] in _DEFAULT_PORTS:
        return text.startswith(("http:/", "https:/", "http//", "https//"), found.end())
    return bool(re.fullmatch("[htpsx]{3,}", found[1]) or get_close_matches(found[1], _DEFAULT_PORTS, cutoff=0.75))


# What reads each setting, as an operator types it.
SETTINGS: dict[str, Callable[[Any], Any]] = {
    "origins": read_origins,
    "threshold": read_threshold,
    "retention_days": read_retention,
    "hide_result": bool,
    "truncate_addresses": bool,
    "keep_urls": bool,
    "cookie_domain": read_cookie_domain,
    "deep_probes": bool,
    "show_risk": bool,
    "points": read_points,
    "event_lifetime_s": read_event_lifetime,
    "sure_confidence": read_sure_confidence,
    "pair_days": read_pair_days,
    "trust_actions": read_trust_actions,
    "no_event": read_no_event,
}
