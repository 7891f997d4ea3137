"""Buckets and machines as Redis holds them, read apart from the code that writes them."""

import string
import struct

from tracio.control.nodes import Client

ALPHABET = string.digits + string.ascii_uppercase + string.ascii_lowercase
ENTRY_BYTES = 28
COUNT = b"\xff" * 15


def packed(visitor_id: str) -> bytes:
    return sum(ALPHABET.index(letter) << 6 * place for place, letter in enumerate(visitor_id)).to_bytes(15, "little")


def entry(visitor_id: str, time_s: int = 1, *, is_pinned: bool = False) -> bytes:
    return struct.pack("<15sI?8x", packed(visitor_id), time_s, is_pinned)


def unlisted(count: int, renewed_s: int = 0) -> bytes:
    return struct.pack("<15sII5x", COUNT, renewed_s, count)


def count_of(bucket: bytes) -> int:
    return len(bucket) // ENTRY_BYTES + (struct.unpack_from("<i", bucket, 19)[0] - 1 if bucket[:15] == COUNT else 0)


def lists_in(client: Client) -> dict[bytes, bytes]:
    """All but the census."""
    keys = [key for key in client.scan_iter("t[bm]:*", count=5000) if not key.endswith(b"0" * 16)]
    return {key: value for key in keys if (value := client.get(key))}


def lists_with(client: Client, visitor_id: str) -> set[bytes]:
    return {key for key, value in lists_in(client).items() if packed(visitor_id) in value}
