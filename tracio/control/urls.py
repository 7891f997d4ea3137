"""The URLs of stores. They can hold passwords, so messages show them only through `redact`."""

import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, urlsplit

from tracio.base.errors import OperatorError

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_LOGIN_OPTIONS = ("db", "username", "password")
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_cert_reqs", "ssl_check_hostname", "ssl_certfile", "ssl_keyfile")


def redact(url: str) -> str:
    """The URL without its user, password and query."""
    scheme, separator, rest = url.partition("://")
    return scheme + separator + rest.rpartition("@")[2].partition("?")[0] if separator else url.rpartition("@")[2]


def at_address(url: str, address: str) -> str:
    """The same scheme, login and options at another HOST:PORT, as a cluster names its members."""
    parts = urlsplit(url)
    host, _, port = address.rpartition(":")
    host = host or parts.hostname or ""
    login = "".join(parts.netloc.rpartition("@")[:2])
    return parts._replace(netloc=f"{login}[{host}]:{port}" if ":" in host else f"{login}{host}:{port}").geturl()


def check_redis_url(url: str) -> None:
    _check(url, ("redis", "rediss", "unix"))
    if not url.startswith("unix") and not re.fullmatch(r"/?[0-9]*", urlsplit(url).path):
        raise OperatorError(f"{redact(url)}: a Redis database is a number")
    known = _LOGIN_OPTIONS + (_TLS_OPTIONS if url.startswith("rediss") else ())
    if any(name not in known for name, _ in parse_qsl(urlsplit(url).query, keep_blank_values=True)):
        raise OperatorError(f"{redact(url)} can have only the options {', '.join(known)}; TLS needs rediss://")


def check_clickhouse_url(url: str) -> None:
    from tracio.control.clickhouse_options import (
        fault_in_options,  # the driver is slow to import, and workers need none
    )

    _check(url, ("clickhouse", "clickhouses"))
    if fault := fault_in_options(url):
        raise OperatorError(f"{redact(url)}: {fault}")


def check_web_url(url: str) -> None:
    _check(url, ("https", "http"))
    if "@" in urlsplit(url).netloc or not re.fullmatch("[!-~]+", url):
        raise OperatorError(
            f"{redact(url)} can have no user or password, and no space or accent unless percent-encoded"
        )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def parse_nodes(pairs: Iterable[str]) -> dict[str, str]:
    nodes: dict[str, str] = {}
    for pair in pairs:
        name, _, url = (part.strip() for part in pair.partition("="))
        if not url or not _NAME.fullmatch(name):
            raise OperatorError("a Redis node is NAME=URL, as in a=redis://127.0.0.1:6379")
        check_redis_url(url)
        if name in nodes or url in nodes.values():
            raise OperatorError(f"Redis node {name} is given twice, by its name or its URL")
        nodes[name] = url
    return nodes


def _check(url: str, schemes: tuple[str, ...]) -> None:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in schemes and bool(parts.path if parts.scheme == "unix" else parts.hostname)
        _ = parts.port, (parts.hostname or "").encode("idna")
    except ValueError:
        is_valid = False
    if not is_valid:
        forms = " or ".join(f"{scheme}://" for scheme in schemes)
        raise OperatorError(f"{redact(url)} is not a {forms} URL; percent-encode any special character in a password")
