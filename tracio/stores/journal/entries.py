"""What the journal holds, and the rule by which every host settles on the same version of it."""

import zlib
from enum import IntEnum
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from tracio._core.base.limits import TOKEN_LIFETIME_DAYS
from tracio.base.clock import DAY_MS

MAX_KEY_LENGTH = 2_048
MAX_VALUE_BYTES = 8_192
NEVER = 2**62

_Number = Annotated[int, Meta(ge=0, lt=2**32)]
_Time = Annotated[int, Meta(ge=0, le=NEVER)]


class Kind(IntEnum):
    """These numbers are stored."""

    ERASURE = 1  # the key is a visitor ID, or empty if the whole site is removed
    LIST = 2  # see tracio/decisions/lists/entries.py
    SPLIT = 3  # the key stands for one storage of one visitor: cext/identity/splits.pyx
    ACCOUNT_ERASURE = 4  # see erasures.py
    SIGN_OUT = 5  # the key is a hash of a dashboard session
    REVOCATION = 6  # the key stands for one storage: cext/identity/storages.pyx
    UNRELATED = 7  # the key is a visitor ID, whose relations a split on request has ended


INDEXED = (Kind.ERASURE, Kind.SPLIT, Kind.REVOCATION)  # workers look their keys up on every visit


class Entry(NamedTuple):
    """One version of the fact that `kind`, `site_id` and `key` name."""

    kind: _Number
    site_id: _Number
    key: Annotated[str, Meta(max_length=MAX_KEY_LENGTH)]
    value: Annotated[bytes, Meta(max_length=MAX_VALUE_BYTES)]
    at: _Time
    expires_at: _Time  # 0 in a deletion
    kept_until: _Time  # the last expiry of any version: forgotten sooner, it would let an older one come back

    def joined(self, other: "Entry") -> "Entry":
        """The later version wins; at the same time, the one that ends first; then the greater value."""
        winner = max(self, other, key=lambda each: (each.at, -each.expires_at, each.value))
        return winner._replace(kept_until=max(self.kept_until, other.kept_until))


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(list[Entry]).decode


def checksum(entry: Entry) -> int:
    return zlib.crc32(encode(entry))


def outliving_tokens(at: int) -> int:
    """After every token that was issued before `at` has expired, at a midnight."""
    return (at // DAY_MS + TOKEN_LIFETIME_DAYS + 2) * DAY_MS


def erasure(site_id: int, visitor_id: str, at: int) -> Entry:
    end = outliving_tokens(at)
    return Entry(Kind.ERASURE.value, site_id, visitor_id, b"", at, end, end)
