"""The kinds of address data, and where `tracio ipdata update` finds each."""

from typing import Literal, NamedTuple

from tracio.base.errors import OperatorError
from tracio.base.user_files import suggestion

_DB_IP = "https://download.db-ip.com/free/dbip-%s-lite-{month}.mmdb.gz"
_X4B = "https://raw.githubusercontent.com/X4BNet/lists_vpn/main/output/%s/ipv%d.txt"
_GOOGLE = "https://developers.google.com/static/crawling/ipranges/common-crawlers.json"
_TOR_EXITS = "https://check.torproject.org/torbulkexitlist"  # as measured, but IPv4 only
_TOR_RELAYS = "https://onionoo.torproject.org/details?flag=Exit&running=true&fields=flags,or_addresses,exit_addresses"
_SPELLINGS = {"datacentre": "datacenter", "data-centre": "datacenter", "data-center": "datacenter"}


class DataKind(NamedTuple):
    name: str
    form: Literal["mmdb", "ranges", "keys"]
    fresh_days: int  # after these the doctor calls it stale
    sources: tuple[str, ...] = ()


LOCATION = DataKind("location", "mmdb", 90, (_DB_IP % "city",))
ASN = DataKind("asn", "mmdb", 90, (_DB_IP % "asn",))
SIGNED_AGENTS = DataKind("signed-agents", "keys", 30)
KINDS = {
    kind.name: kind
    for kind in (
        LOCATION,
        ASN,
        DataKind("tor", "ranges", 7, (_TOR_EXITS, _TOR_RELAYS)),
        DataKind("vpn", "ranges", 30, (_X4B % ("vpn", 4), _X4B % ("vpn", 6))),
        DataKind("relay", "ranges", 30, ("https://mask-api.icloud.com/egress-ip-ranges.csv",)),
        DataKind("datacenter", "ranges", 90, (_X4B % ("datacenter", 4), _X4B % ("datacenter", 6))),
        DataKind("googlebot", "ranges", 30, (_GOOGLE,)),
        DataKind("bingbot", "ranges", 30, ("https://www.bing.com/toolbox/bingbot.json",)),
        DataKind("applebot", "ranges", 30, ("https://search.developer.apple.com/applebot.json",)),
        DataKind("duckduckbot", "ranges", 30, ("https://duckduckgo.com/duckduckbot.json",)),
        SIGNED_AGENTS,
    )
}
# By kind: the name in the crawler's user agent, and who runs it.
CRAWLERS = {
    "googlebot": ("Googlebot", "Google"),
    "bingbot": ("bingbot", "Microsoft"),
    "applebot": ("Applebot", "Apple"),
    "duckduckbot": ("DuckDuckBot", "DuckDuckGo"),
}


def kind_named(typed: str) -> DataKind:
    name = typed.strip().lower().replace("_", "-")
    if kind := KINDS.get(_SPELLINGS.get(name, name)):
        return kind
    hint = suggestion(name, KINDS)
    raise OperatorError(f"{typed!r} is no kind of address data. The kinds are {', '.join(KINDS)}{hint}")
