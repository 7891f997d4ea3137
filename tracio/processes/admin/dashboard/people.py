"""Who is asking for a page: the holder of a session, or a person whom the sign-in proxy names."""

import hashlib
import hmac
from collections.abc import Sequence
from ipaddress import IPv6Address, ip_address
from typing import NamedTuple

from starlette.requests import Request

from tracio.base.clock import HOUR_MS, now_ms
from tracio.control.document import Site
from tracio.control.sites import MAX_PERSON_LENGTH
from tracio.processes.admin.dashboard import sessions
from tracio.processes.admin.state import Admin, admin_of
from tracio.stores.journal.entries import Kind
from tracio.stores.journal.store import Journal
from tracio.stores.journal.stream import announce

SITE_COOKIE = "tracio_site"


class Person(NamedTuple):
    site: Site
    name: str
    may_act: bool
    session: str = ""  # none if the proxy vouches for them
    sites: Sequence[Site] = ()  # where the proxy's person has a role

    @property
    def form_token(self) -> str:
        """Only a page of this site, shown to this person, can have it."""
        return hmac.digest(self.site.hash_key, f"dashboard form {self.session or self.name}".encode(), "sha256").hex()


async def person_of(request: Request) -> Person | None:
    admin, name = admin_of(request), name_from_proxy(request)
    control, cookie = admin.registry.vault.current(), request.cookies.get(sessions.COOKIE, "")
    if access := sessions.verify(control, cookie):
        site, key = access
        if not await admin.pages.run(_has_ended, admin, site, cookie):
            return Person(site, f"{name}, key {key.id}" if name else f"key {key.id}", not key.read_only, cookie)
    if sites := [site for site in control.sites if name and name in site.people]:
        site = next((site for site in sites if str(site.id) == request.cookies.get(SITE_COOKIE)), sites[0])
        return Person(site, name, site.people[name] == "analyst", sites=sites)
    return None


def name_from_proxy(request: Request) -> str:
    """Empty unless a listed proxy gives one name. Of two headers, one would be the browser's own."""
    settings = admin_of(request).registry.settings
    if not settings.sign_in_header or request.client is None:
        return ""
    peer, names = ip_address(request.client.host), request.headers.getlist(settings.sign_in_header)
    peer = peer.ipv4_mapped or peer if isinstance(peer, IPv6Address) else peer
    if len(names) != 1 or not any(peer in network for network in settings.sign_in_networks):
        return ""
    name = names[0].encode("latin-1").decode(errors="replace").strip().lower()
    return name if len(name) <= MAX_PERSON_LENGTH else ""


def end_session(admin: Admin, site: Site, cookie: str) -> None:
    """Ends it on every host, through the journal. This blocks."""
    registry, outlived_at = admin.registry, now_ms() + sessions.LIFETIME_S * 1000 + HOUR_MS
    entry = Journal(registry.settings.directory).put(Kind.SIGN_OUT, site.id, _key_of(cookie), b"", outlived_at)
    announce(registry, [entry])


def _has_ended(admin: Admin, site: Site, cookie: str) -> bool:
    return bool(Journal(admin.registry.settings.directory).get(Kind.SIGN_OUT, site.id, [_key_of(cookie)]))


def _key_of(cookie: str) -> str:
    return hashlib.sha256(cookie.encode()).hexdigest()
