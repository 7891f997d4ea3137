"""Dashboard sessions. The cookie is signed and names a key, so it works on every host and ends with that key."""

import hmac
import re

from tracio.admin.office import Access
from tracio.clock import now_ms
from tracio.config.control import Control

COOKIE = "tracio_session"
LIFETIME_S = 12 * 3600

_SESSION = re.compile(r"([0-9]{1,10})\.([0-9]{1,15})\.[0-9a-f]{64}")


def issue(access: Access) -> str:
    return _signed(access, now_ms() + LIFETIME_S * 1000)


def verify(control: Control, cookie: str) -> Access | None:
    found = _SESSION.fullmatch(cookie)
    if found is None or (expires_at := int(found[2])) < now_ms():
        return None
    site_id = int(found[1])
    keys = (Access(site, key) for site in control.sites if site.id == site_id for key in site.api_keys if key.is_live)
    return next((access for access in keys if hmac.compare_digest(_signed(access, expires_at), cookie)), None)


def _signed(access: Access, expires_at: int) -> str:
    claim = f"{access.site.id}.{expires_at}"
    secret = hmac.digest(access.site.hash_key, b"dashboard session" + access.key.digest, "sha256")
    return f"{claim}.{hmac.digest(secret, claim.encode(), 'sha256').hex()}"
