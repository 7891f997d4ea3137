"""Making sites, and reading what operators type for them."""

import re
import secrets
from collections.abc import Iterable
from urllib.parse import urlsplit

from tracio.config.control import ApiKey, Control, Site, random_id
from tracio.errors import OperatorError

MAX_SITES = 10_000
MAX_ORIGINS = 1_000
MAX_NAME_LENGTH = 100

_HOST = re.compile(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\]")
_DEFAULT_PORTS = {"http": 80, "https": 443}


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
    control.sites.append(site)
    return site, secret_key


def read_origins(typed: Iterable[str]) -> list[str]:
    origins = list(dict.fromkeys(map(_read_origin, typed)))
    if len(origins) > MAX_ORIGINS:
        raise OperatorError(f"a site can have {MAX_ORIGINS} origins; use *.example.com for many subdomains")
    return origins


def _read_origin(typed: str) -> str:
    """The origin as browsers spell it. A pasted address loses its path, and a bare host means HTTPS."""
    text = typed.strip()
    try:
        url = urlsplit(text if "://" in text else f"https://{text}")
        host, port = url.hostname or "", url.port
        host = f"[{host}]" if ":" in host else host.encode("idna").decode()
    except ValueError:
        host = ""
    if not _HOST.fullmatch(host):
        raise OperatorError(f"{typed!r} is not an origin such as https://example.com or *.example.com")
    return f"{url.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS.get(url.scheme)) else f":{port}")
