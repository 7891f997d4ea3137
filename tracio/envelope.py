"""The client's side of docs/wire-format.md."""

import json
import os
import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tracio.signals import CONTEXT, PROBES, SIGNALS, Tier

VERSION = 1
FIRST_CONTACT, WITH_TOKEN = 1, 2

_TIERS = {signal.name: signal.tier for signal in SIGNALS}


class Credential(NamedTuple):
    """What opens an envelope: `value` goes in its header, and `key` encrypts its records."""

    kind: int
    key_id: int
    value: bytes
    key: bytes


def agree(site_key: str, key_id: int, server_point: bytes) -> Credential:
    """The credential for one first contact."""
    private_key = ec.generate_private_key(ec.SECP256R1())
    point = private_key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    shared = private_key.exchange(ec.ECDH(), ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), server_point))
    key = HKDF(SHA256(), 32, None, b"tracio/1" + site_key.encode() + server_point + point).derive(shared)
    return Credential(FIRST_CONTACT, key_id, point, key)


def to_records(signals: Mapping[str, Any], **context: Any) -> list[bytes]:
    """One JSON object per tier, and one more if there are probes.

    Names that this release does not know go in the last tier, for a newer server.
    """
    tiers: list[dict[str, Any]] = [{} for _ in Tier]
    probes = {probe.name: signals[probe.name] for probe in PROBES if probe.name in signals}
    for name, value in signals.items():
        if name not in CONTEXT and name not in probes:
            tiers[_TIERS.get(name, Tier.ENVIRONMENT)][name] = value
    tiers[-1].update({name: value for name, value in context.items() if value is not None})
    return [json.dumps(record, separators=(",", ":")).encode() for record in (*tiers, *([probes] if probes else []))]


def seal(site_key: str, credential: Credential, time_ms: int, records: Sequence[bytes]) -> list[bytes]:
    """The envelope's parts: its header, then each record."""
    kind, key_id, value, key = credential
    header = struct.pack("<BBI16sQH", VERSION, kind, key_id, os.urandom(16), time_ms, len(value)) + value
    cipher, parts = AESGCM(key), [header]
    for index, record in enumerate(records):
        is_last, nonce = index == len(records) - 1, os.urandom(12)
        sealed = cipher.encrypt(nonce, record, header + site_key.encode() + bytes([index, is_last]))
        parts.append(struct.pack("<BI", is_last, len(sealed)) + nonce + sealed)
    return parts
