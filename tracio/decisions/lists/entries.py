"""An entry, and its form in the journal.

Its ID, which is its key there, is a group and then a hash of the value. So the same entry twice is one, and a deleted
one leaves no value behind. The group names the list, the kind and, for an address, the size of the range: a look-up
hashes one value for each group in use.
"""

import re
from functools import cache
from hashlib import blake2b
from typing import NamedTuple, Protocol, Self, get_args

import msgspec

from tracio.base.clock import now_ms
from tracio.decisions.lists.kinds import KINDS, Found, ValueKind, canonical
from tracio.decisions.lists.values import InvalidEntry, ListName
from tracio.stores.journal.entries import NEVER, Entry, encode

LISTS: tuple[ListName, ...] = get_args(ListName)  # stored by position, so it only grows at the end
MAX_NOTE_LENGTH = 1_000
MAX_AUTHOR_LENGTH = 200
MAX_EXPIRY_MS = 253_402_300_799_999  # the end of the year 9999

GROUP_DIGITS = 4
_HASH_BYTES = 12
ID_BYTES = GROUP_DIGITS // 2 + _HASH_BYTES
ID = re.compile(f"[0-9a-f]{{{2 * ID_BYTES}}}")
_IPV6_SIZES = 64  # added to the prefix of an IPv6 range


class Values(Protocol):
    """A Subject, or a dictionary. It is asked only for the kinds that the site's lists hold."""

    def get(self, kind: ValueKind, /) -> Found: ...


class Terms(NamedTuple):
    note: str
    expires_at: int


class Group(NamedTuple):
    list: ListName
    kind: ValueKind
    bits: int  # as in Network
    prefix: int


@cache
def group_of(digits: str) -> Group | None:
    """None if the digits name no list, kind and size."""
    try:
        size = int(digits[2:], 16)
        bits, prefix = (32, size) if size < _IPV6_SIZES else (128, size - _IPV6_SIZES)
        return Group(LISTS[int(digits[0], 16)], _kind_in(digits), bits, prefix) if prefix <= bits else None
    except (IndexError, ValueError):
        return None


def _kind_in(entry_id: str) -> ValueKind:
    return list(KINDS)[int(entry_id[1], 16)]


def start_of(list_name: ListName, kind: ValueKind) -> str:
    """What the IDs of all such entries begin with."""
    return f"{LISTS.index(list_name):x}{list(KINDS).index(kind):x}"


@cache
def hasher_of(site_id: int) -> blake2b:
    """Shared, so copy it before use."""
    return blake2b(digest_size=_HASH_BYTES, salt=site_id.to_bytes(4))


def id_of(site_id: int, list_name: ListName, kind: ValueKind, value: str) -> str:
    """The value is canonical."""
    size = 0
    if kind == "address":
        is_v6, prefix = ":" in value, value.partition("/")[2]
        size = int(prefix or (128 if is_v6 else 32)) + is_v6 * _IPV6_SIZES
    hasher = hasher_of(site_id).copy()
    hasher.update(value.encode("utf-8", "surrogatepass"))
    return f"{start_of(list_name, kind)}{size:02x}{hasher.hexdigest()}"


class Facts(msgspec.Struct, array_like=True):
    """The journal entry's value."""

    value: str
    note: str
    author: str


facts_of = msgspec.msgpack.Decoder(Facts).decode


class Draft(NamedTuple):
    """An entry that is yet to be stored."""

    list: ListName
    kind: ValueKind
    value: str
    note: str = ""
    author: str = ""
    expires_at: int | None = None
    is_exact: bool = False  # the value is meant, however odd it looks

    def checked(self) -> Self:
        for name, text, limit in (("note", self.note, MAX_NOTE_LENGTH), ("author", self.author, MAX_AUTHOR_LENGTH)):
            if len(text) > limit or not (text.isascii() or re.fullmatch("[^\ud800-\udfff]*", text)):
                raise InvalidEntry(f"the {name} must be UTF-8 text of at most {limit:,} characters")
        if self.expires_at is not None and not now_ms() < self.expires_at <= MAX_EXPIRY_MS:
            raise InvalidEntry("the expiry must be in the future; as a number, it is in milliseconds since 1970")
        value = canonical(self.kind, self.value)
        if not self.is_exact and (doubt := KINDS[self.kind].doubt(value)):
            raise InvalidEntry(f"{doubt} (if it is meant, add it with --exact, or `exact` in the API)")
        return self._replace(value=value)

    def stored(self, site_id: int) -> tuple[str, bytes, int]:
        """Its key, value and expiry in the journal."""
        facts = encode(Facts(self.value, self.note, self.author))
        return id_of(site_id, self.list, self.kind, self.value), facts, self.expires_at or NEVER


class ListEntry(msgspec.Struct, omit_defaults=True):
    id: str
    list: ListName
    kind: ValueKind
    value: str
    note: str
    author: str
    created_at: int  # when it was last added
    expires_at: int | None = None

    @classmethod
    def of(cls, entry: Entry) -> Self:
        facts, expires_at = facts_of(entry.value), None if entry.expires_at == NEVER else entry.expires_at
        list_name, kind = LISTS[int(entry.key[0], 16)], _kind_in(entry.key)
        return cls(entry.key, list_name, kind, facts.value, facts.note, facts.author, entry.at, expires_at)
