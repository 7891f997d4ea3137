"""Verifies Web Bot Auth, a profile of HTTP Message Signatures (RFC 9421). Only a signed request comes here."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import http_sf
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from tracio.addresses.keys import AgentKey

TAG = "web-bot-auth"
MAX_SIGNATURE_BYTES = 2048  # of each of the three headers, which Python parses
MAX_LIFETIME_S = 86_400
CLOCK_SKEW_S = 60
_DEFAULT_PORTS = {"https": ":443", "http": ":80"}


class Signer(NamedTuple):
    agent: str
    is_verified: bool


class _Unsupported(Exception):
    """The signature may be sound, but covers something that is not at hand."""


class SignedAgents:
    def __init__(self, keys: Iterable[AgentKey], public_urls: Iterable[str]) -> None:
        """The request's own Host is never believed: any site that an agent has visited holds a signature for itself."""
        self._keys = {key.thumbprint: key for key in keys}
        self._urls = [urlsplit(url) for url in public_urls]

    def __call__(self, target: bytes, headers: Mapping[str, bytes | None], now_ms: int) -> Signer | None:
        """For a POST. None unless it names a known key, in a signature that can be checked."""
        inputs, signatures = (_dictionary(headers.get(name)) for name in ("signature-input", "signature"))
        for name, (components, parameters) in inputs.items():
            key = self._keys.get(parameters.get("keyid")) if isinstance(parameters.get("keyid"), str) else None
            if key and self._urls and parameters.get("tag") == TAG and isinstance(components, list):
                try:
                    bases = [_base(components, parameters, each, headers) for each in self._derived(target)]
                except _Unsupported:
                    return None
                is_sound = _is_current(parameters, now_ms / 1000) and key.is_current(now_ms / 1000)
                return Signer(key.agent, is_sound and _is_signed(key, signatures.get(name), components, bases))
        return None

    def _derived(self, target: bytes) -> Iterable[dict[str, str]]:
        """The request as the agent made it, before any proxy changed its host or path."""
        path, _, query = target.decode("latin-1").partition("?")
        for url in self._urls:
            authority = url.netloc.lower().removesuffix(_DEFAULT_PORTS[url.scheme])
            whole_path = url.path.rstrip("/") + path
            yield {
                "@method": "POST",
                "@scheme": url.scheme,
                "@authority": authority,
                "@path": whole_path,
                "@query": f"?{query}",
                "@request-target": f"{whole_path}?{query}",
                "@target-uri": f"{url.scheme}://{authority}{whole_path}?{query}",
            }


@lru_cache(maxsize=16)  # a signature may name one header many times
def _dictionary(header: bytes | None) -> Any:
    if header and len(header) <= MAX_SIGNATURE_BYTES:
        with suppress(ValueError):
            return http_sf.parse(header, tltype="dictionary")
    return {}


def _is_current(parameters: dict[str, Any], now_s: float) -> bool:
    created, expires = parameters.get("created"), parameters.get("expires")
    if type(created) is not int or type(expires) is not int:
        return False
    return 0 <= expires - created <= MAX_LIFETIME_S and created - CLOCK_SKEW_S <= now_s <= expires + CLOCK_SKEW_S


def _base(
    components: list[Any], parameters: dict[str, Any], derived: dict[str, str], headers: Mapping[str, bytes | None]
) -> bytes:
    """The text that was signed."""
    try:
        lines = [f"{http_sf.ser(each)}: {_value_of(each, derived, headers)}" for each in components]
        lines.append(f'"@signature-params": {http_sf.ser([(components, parameters)])}')
        return "\n".join(lines).encode("latin-1")
    except ValueError:
        raise _Unsupported from None


def _value_of(component: Any, derived: dict[str, str], headers: Mapping[str, bytes | None]) -> str:
    name, options = component
    if not isinstance(name, str):
        raise _Unsupported
    if not options and name in derived:
        return derived[name]
    if not options and (header := headers.get(name)) is not None:
        return header.decode("latin-1").strip(" \t")
    wanted = options.get("key")
    if len(options) == 1 and isinstance(wanted, str) and (member := _dictionary(headers.get(name)).get(wanted)):
        return http_sf.ser([member])
    raise _Unsupported


def _is_signed(key: AgentKey, signature: Any, components: list[Any], bases: list[bytes]) -> bool:
    is_for_this_host = any(name in ("@authority", "@target-uri") for name, _ in components)
    if is_for_this_host and signature and isinstance(signature[0], bytes):
        for base in bases:
            with suppress(InvalidSignature):
                Ed25519PublicKey.from_public_bytes(key.public).verify(signature[0], base)
                return True
    return False
