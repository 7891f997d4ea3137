"""Where each kind is fetched from, and whom its data must credit."""

from typing import NamedTuple
from urllib.parse import urlsplit

from tracio.addresses.kinds import KINDS, SIGNED_AGENTS, DataKind, kind_named
from tracio.addresses.store import Label
from tracio.base.errors import OperatorError
from tracio.control.settings import Settings
from tracio.control.urls import check_web_url, is_loopback, redact


class Credit(NamedTuple):
    text: str
    url: str


_DB_IP = Credit("IP Geolocation by DB-IP (CC BY 4.0)", "https://db-ip.com")
# By a part of a source's URL, or of an MMDB file's title.
_CREDITS = {
    "db-ip.com/": _DB_IP,
    "dbip": _DB_IP,
    "geolite": Credit("GeoLite data created by MaxMind", "https://www.maxmind.com"),
    "ipinfo": Credit("IP address data by IPinfo", "https://ipinfo.io"),
    "torproject.org/": Credit("Tor exits by the Tor Project (CC0)", "https://www.torproject.org"),
    "x4bnet/": Credit("VPN and data centre ranges by X4B (MIT)", "https://github.com/X4BNet/lists_vpn"),
    "icloud.com/": Credit("Private Relay ranges by Apple", "https://developer.apple.com/icloud/"),
    "google.com/": Credit("Googlebot ranges by Google", "https://developers.google.com/crawling"),
    "bing.com/": Credit("Bingbot ranges by Microsoft", "https://www.bing.com/webmasters"),
    "apple.com/": Credit("Applebot ranges by Apple", "https://www.apple.com"),
    "duckduckgo.com/": Credit("DuckDuckBot ranges by DuckDuckGo", "https://duckduckgo.com"),
}


def credit_of(label: Label) -> Credit | None:
    marks = " ".join([label.title, *(label.sources if label.is_fetched else [])]).lower()
    return next((credit for mark, credit in _CREDITS.items() if mark in marks), None)


def sources_of(settings: Settings) -> dict[DataKind, tuple[str, ...]]:
    """A kind that the settings name has only the sources that they give it."""
    given: dict[DataKind, tuple[str, ...]] = {}
    for pair in settings.ipdata_source:
        name, _, url = (part.strip() for part in pair.partition("="))
        if not url or "/" in name:
            raise OperatorError("an ipdata_source is KIND=URL or KIND=off, as in tor=https://example.com/exits.txt")
        kind = kind_named(name)
        given.setdefault(kind, ())
        if url.lower() == "off":
            continue
        check_web_url(url)
        parts = urlsplit(url)
        if kind is SIGNED_AGENTS and parts.scheme != "https" and not is_loopback(parts.hostname or ""):
            raise OperatorError(f"{redact(url)}: keys are fetched only over HTTPS")
        given[kind] += (url,)
    return {kind: given.get(kind, kind.sources) for kind in KINDS.values()}
