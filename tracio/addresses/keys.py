"""Directories of signed agents' public keys: JSON Web Key Sets, as Web Bot Auth has them."""

import base64
import hashlib
from typing import Annotated

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

MAX_KEYS = 1000
_Seconds = Annotated[float, msgspec.Meta(ge=0)]


class AgentKey(msgspec.Struct, frozen=True):
    agent: str  # the host of its directory, or the name of its file
    public: bytes
    not_before_s: float | None = None
    expires_s: float | None = None

    @property
    def thumbprint(self) -> str:
        """RFC 7638, which is how a signature names its key."""
        members = {"crv": "Ed25519", "kty": "OKP", "x": _to_base64url(self.public)}
        return _to_base64url(hashlib.sha256(msgspec.json.encode(members)).digest())

    def is_current(self, now_s: float) -> bool:
        return (self.not_before_s or 0) <= now_s and (self.expires_s is None or now_s < self.expires_s)


class _Key(msgspec.Struct):
    kty: str
    crv: str = ""
    x: str = ""
    d: str = ""
    nbf: _Seconds | None = None
    exp: _Seconds | None = None


class _Directory(msgspec.Struct):
    keys: list[_Key] | _Key


def read_directory(text: str, agent: str) -> tuple[list[AgentKey], list[str]]:
    """The Ed25519 keys, and remarks on the others. Raises ValueError."""
    try:
        listed = msgspec.json.decode(text, type=_Directory).keys
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f'it is not a directory of keys, {{"keys": [...]}}: {error}') from None
    keys, remarks = [], []
    for number, key in enumerate(listed if isinstance(listed, list) else [listed], 1):
        if number > MAX_KEYS:
            raise ValueError(f"it is over the limit of {MAX_KEYS:,} keys")
        if key.d:
            raise ValueError(f"key {number} is a private key; give only the public one")
        if (key.kty, key.crv) != ("OKP", "Ed25519"):
            remarks.append(f"key {number}: left out, since it is not Ed25519")
            continue
        try:
            public = Ed25519PublicKey.from_public_bytes(base64.urlsafe_b64decode(key.x + "=="))
        except ValueError:
            raise ValueError(f"key {number}: its x is not 32 bytes in base64url") from None
        keys.append(AgentKey(agent, public.public_bytes_raw(), _in_seconds(key.nbf), _in_seconds(key.exp)))
    if not keys:
        raise ValueError("it holds no Ed25519 key")
    return keys, remarks


def _in_seconds(time: float | None) -> float | None:
    """Some directories give milliseconds. As seconds, these would be past the year 5000."""
    return time / 1000 if time and time > 1e11 else time


def _to_base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
