"""Dashboard sessions. The cookie is signed and names a key, so it works on every host and ends with that key.

A ticket is a link's way to open a session on the demo site, for someone who has no key at hand.
"""

import hmac
import re

from tracio.base.clock import now_ms
from tracio.control.document import ApiKey, Control, Site
from tracio.control.sites import DEMO_SITE

COOKIE = "tracio_session"
LIFETIME_S = 12 * 3600
DEMO_KEY = ApiKey("demo", digest=b"", created_at=0, read_only=True)  # it has no secret

_SESSION, _TICKET = b"dashboard session", b"dashboard ticket"
_SIGNED = re.compile(r"([0-9]{1,10})\.([0-9]{1,15})\.[0-9a-f]{64}")
_last_expiry = 0


def issue(site: Site, key: ApiKey) -> str:
    """A session's cookie. Each has its own expiry time, so that signing out ends only one."""
    global _last_expiry
    _last_expiry = max(now_ms() + LIFETIME_S * 1000, _last_expiry + 1)
    return _signed(_SESSION, site, key, _last_expiry)


def verify(control: Control, cookie: str) -> tuple[Site, ApiKey] | None:
    return _verify(_SESSION, control, cookie)


def ticket_for(site: Site, key: ApiKey) -> str:
    return _signed(_TICKET, site, key, now_ms() + LIFETIME_S * 1000)


def redeem(control: Control, ticket: str) -> tuple[Site, ApiKey] | None:
    return _verify(_TICKET, control, ticket)


def _verify(purpose: bytes, control: Control, text: str) -> tuple[Site, ApiKey] | None:
    found = _SIGNED.fullmatch(text)
    if found is None or (expires_at := int(found[2])) < now_ms():
        return None
    for site in (site for site in control.sites if site.id == int(found[1])):
        for key in [*site.api_keys, DEMO_KEY] if site.name == DEMO_SITE else site.api_keys:
            if key.is_live and hmac.compare_digest(_signed(purpose, site, key, expires_at), text):
                return site, key
    return None


def _signed(purpose: bytes, site: Site, key: ApiKey, expires_at: int) -> str:
    claim = f"{site.id}.{expires_at}"
    secret = hmac.digest(site.hash_key, purpose + key.digest, "sha256")
    return f"{claim}.{hmac.digest(secret, claim.encode(), 'sha256').hex()}"
