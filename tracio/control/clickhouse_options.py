"""The options of a ClickHouse URL. The driver meets a bad one only as it connects, so they are tried here first."""

import io
import ssl
from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode, urlsplit

from clickhouse_driver.connection import Connection
from clickhouse_driver.settings.available import settings as known_settings
from clickhouse_driver.util.helpers import parse_url

MAX_TIMEOUT_S = 86_400
MAX_KEEPALIVE_COUNT = 127  # the kernel's
MAX_KEEPALIVE_S = 32_767

_TLS = ("ca_certs", "certfile", "keyfile", "keypass", "ciphers", "ssl_version")
_PLAIN = ("secure", "verify", "check_hostname", "server_hostname", "client_name", "round_robin", "compression")
# The driver takes these, but the login belongs before the host, and the rest change the form of results.
_UNUSABLE = ("user", "password", "use_numpy", "strings_as_bytes", "strings_encoding")


def _is_keepalive(value: bool | tuple[int, int, int]) -> bool:
    limits = MAX_KEEPALIVE_S, MAX_KEEPALIVE_S, MAX_KEEPALIVE_COUNT
    return isinstance(value, bool) or all(0 < each <= most for each, most in zip(value, limits, strict=True))


def _are_hosts(value: str) -> bool:
    return all((parts := urlsplit(f"//{host}")).hostname and parts.port != 0 for host in value.split(","))


_CHECKS: dict[str, Callable[..., bool]] = {
    **dict.fromkeys((*_TLS, *_PLAIN), lambda value: True),
    **dict.fromkeys(
        ("connect_timeout", "send_receive_timeout", "sync_request_timeout"), lambda value: 0 < value <= MAX_TIMEOUT_S
    ),
    "compress_block_size": lambda value: value > 0,
    "tcp_keepalive": _is_keepalive,
    "alt_hosts": _are_hosts,
}


def fault_in_options(url: str) -> str | None:
    """What is wrong and what to do. It shows no value, since one may be a password."""
    options = parse_qsl(urlsplit(url).query, keep_blank_values=True)
    for name, value in options:
        if not value and name not in _CHECKS:
            return "a word after the ? has no value; options are written as name=value"
        if name in _UNUSABLE:
            return f"tracio cannot use the option {name}; remove it"
        if not value or not _is_valid(name, value):
            return f"the option {name} cannot have that value; correct or remove it"
    if len(dict(options)) < len(options):
        return "an option is given twice; remove one"
    return _fault_in_tls(url, [name for name, _ in options if name in _TLS])


def unknown_options(url: str) -> list[str]:
    """The driver sends these on as settings, and a server ignores those that it does not know either."""
    return [name for name, _ in parse_qsl(urlsplit(url).query) if name not in _CHECKS and name not in known_settings]


def _is_valid(name: str, value: str) -> bool:
    try:
        parsed = parse_url(f"clickhouse://host?{urlencode({name: value})}")[1]
        if name in _CHECKS:
            return _CHECKS[name](parsed[name])
        if name in known_settings:
            known_settings[name].write(value, io.BytesIO())
    except (ValueError, LookupError, AttributeError, OverflowError):
        return False
    return True


def _fault_in_tls(url: str, names: list[str]) -> str | None:
    host, options = parse_url(url)
    if not options.get("secure"):
        return f"the option {names[0]} is for TLS, which needs clickhouses://" if names else None
    options.pop("settings", None)
    options.pop("round_robin", None)
    connection = Connection(host, **options)
    verification = {"cert_reqs": ssl.CERT_REQUIRED if connection.verify_cert else ssl.CERT_NONE}
    try:
        # With no password at all, OpenSSL would ask for one on the terminal.
        context = connection._create_ssl_context({"keypass": "", **connection.ssl_options, **verification})
        context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname=connection.server_hostname or host)
    except (OSError, ValueError, TypeError) as error:
        return f"cannot set up TLS ({error}); check {', '.join(names) or 'the host name'}"
    return None
