"""Lists of addresses, networks and AS numbers: lines of text, a CSV's first column, or a publisher's JSON."""

import ipaddress
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import msgspec

from tracio._core.risk.ranges import compile_ranges
from tracio.base.user_files import plain_spelling

MAX_ENTRIES = 5_000_000
MAX_TITLE_LINES = 5
MAX_NAMED = 5  # lines that a message quotes; it counts the rest

_BAD = "not an address, a network or an AS number such as AS64500"
_QUOTES = "\"'\u2018\u2019\u201c\u201d"
_SEPARATOR = re.compile("[ ,;|]")
_ASN = re.compile("ASN?([0-9]{1,10})", re.IGNORECASE)
_ADDRESS = r"[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}\.|[0-9a-f]{0,4}::|[0-9a-f]{4}:[0-9a-f]"  # how one begins
_LIKE_AN_ADDRESS = re.compile(_ADDRESS, re.IGNORECASE)
_INNER_SPACE = re.compile(rf"^(ASN?) (?=[0-9])| ?([-\u2013]) ?(?={_ADDRESS})| ?(/) ?(?=[0-9])", re.IGNORECASE)
# Tor's file exit-addresses has other lines between those that matter.
_TOR_DETAIL = re.compile(r"(ExitNode|Published|LastStatus|Downloaded|@type) .*|ExitAddress ")
_JSON_START = re.compile(r'\s*(\{|\[\s*["{\[\]])')
_JSON_KEY = re.compile(r"(prefix|cidr|address|range|subnet)(es|s)?$|^ip(s|v4|v6)?$|^$", re.IGNORECASE)
_MAPPED = ipaddress.IPv6Network("::ffff:0:0/96")


@dataclass
class Entries:
    """Gathers one or more lists."""

    ipv6: list[tuple[int, int]] = field(default_factory=list)
    ipv4: list[tuple[int, int]] = field(default_factory=list)
    asns: list[tuple[int, int]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.ipv6) + len(self.ipv4) + len(self.asns)

    def compiled(self) -> bytes:
        return compile_ranges(self.ipv6, self.ipv4, self.asns)

    def read(self, text: str, *, skip_bad_lines: bool = False) -> list[str]:
        """Returns remarks on what it passed over. Raises ValueError."""
        remarks, before = _Remarks(), len(self)
        for place, entry in (_in_json if _JSON_START.match(text) else _in_lines)(text, remarks):
            try:
                if remark := self._add(entry):
                    remarks.add(remark, place, entry)
            except ValueError:
                remarks.add(_BAD, place, entry)
            if len(self) > MAX_ENTRIES:
                raise ValueError(f"it is over the limit of {MAX_ENTRIES:,} entries")
        if _BAD in remarks.counts and not skip_bad_lines:
            raise ValueError(remarks.sentence(_BAD))
        if len(self) == before:
            raise ValueError("; ".join(["it lists no address, network or AS number", *remarks.sentences()]))
        return remarks.sentences()

    def _add(self, entry: str) -> str | None:
        if found := _ASN.fullmatch(entry):
            if not 0 < (number := int(found[1])) < 1 << 32:
                raise ValueError(entry)
            self.asns.append((number, number))
            return None
        start, dash, end = entry.replace("\u2013", "-").partition("-")
        if dash:
            self._add_range(ipaddress.ip_address(start), ipaddress.ip_address(end))
            return None
        network = ipaddress.ip_network(start, strict=False)
        is_inexact = "/" in start and ipaddress.ip_address(start.partition("/")[0]) != network.network_address
        if is_inexact and network.prefixlen < 8:  # as when a file ends in the middle of "/24"
            raise ValueError(entry)
        self._add_range(network.network_address, network.broadcast_address)
        return "read as the whole network that holds the address" if is_inexact else None

    def _add_range(self, *ends: ipaddress.IPv4Address | ipaddress.IPv6Address) -> None:
        first, last = map(int, ends)
        if ends[0].version != ends[1].version or first > last:
            raise ValueError(ends)
        if ends[0].version == 4 or all(end in _MAPPED for end in ends):
            self.ipv4.append((first & 0xFFFFFFFF, last & 0xFFFFFFFF))
        else:
            self.ipv6.append((first, last))


class _Remarks:
    def __init__(self) -> None:
        self.counts: defaultdict[str, int] = defaultdict(int)
        self._examples: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, remark: str, place: str, text: str) -> None:
        self.counts[remark] += 1
        if self.counts[remark] <= MAX_NAMED:
            self._examples[remark].append(f"{place} ({text[:60]!r})")

    def sentence(self, remark: str) -> str:
        more = self.counts[remark] - MAX_NAMED
        return f"{', '.join(self._examples[remark])}{f' and {more:,} more' if more > 0 else ''}: {remark}"

    def sentences(self) -> list[str]:
        return [self.sentence(remark) for remark in self.counts]


def _in_lines(text: str, remarks: _Remarks) -> Iterator[tuple[str, str]]:
    titles_left = MAX_TITLE_LINES
    for number, raw in enumerate(text.split("\n"), 1):
        line, place = plain_spelling(raw.partition("#")[0]), f"line {number}"
        if detail := _TOR_DETAIL.match(line):
            line = line[detail.end() :]
        line = _INNER_SPACE.sub(r"\1\2\3", line)
        first, *others = (column.strip(_QUOTES) for column in _SEPARATOR.split(line))
        if not line.strip(f" ,;|`{_QUOTES}"):
            continue
        if titles_left and not _LIKE_AN_ADDRESS.match(first) and not _ASN.match(first):
            titles_left -= 1
            remarks.add("taken as a heading", place, line)
            continue
        titles_left = 0
        is_alike = _ASN.fullmatch if _ASN.match(first) else _LIKE_AN_ADDRESS.match
        entries = [first or line, *takewhile(is_alike, filter(None, others))]
        if len(entries) == 2 and "/" not in line and not _ASN.match(first):
            remarks.add("read as two addresses, not a range; write a range as FIRST-LAST", place, line)
        yield from ((place, entry) for entry in entries)


class _Relay(msgspec.Struct):
    """In a details document of Tor's Onionoo, which has only the fields that its URL asks for."""

    or_addresses: list[str] = []  # as `192.0.2.7:9001` or `[2001:db8::7]:9001`
    exit_addresses: list[str] = []  # those that were measured, which no IPv6 address is
    flags: tuple[str, ...] = ("Exit",)


def _tor_exits(relays: object) -> list[str]:
    """Other relays are left out: people run them at home, and nobody's traffic leaves Tor there."""
    addresses = []
    for relay in msgspec.convert(relays, list[_Relay]):
        addresses += relay.exit_addresses
        if "Exit" in relay.flags:
            addresses += [each.rpartition(":")[0].strip("[]") for each in relay.or_addresses]
    return addresses


def _in_json(text: str, remarks: _Remarks) -> Iterator[tuple[str, str]]:
    """Clouds and crawlers each have a layout of their own, but all keep their ranges in arrays, under telling names."""

    def walk(value: Any, place: str, key: str) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for name, each in value.items():
                yield from walk(each, f"{place}.{name[:60]}", name)
        elif isinstance(value, list):
            for number, each in enumerate(value):
                yield from walk(each, f"{place}[{number}]", key)
        elif isinstance(value, str):
            if "[" in place and _JSON_KEY.search(key):
                yield ascii(place)[1:-1], value.strip()
            elif _LIKE_AN_ADDRESS.match(value):
                remarks.add("left out, since its name does not say that it is a range", ascii(place)[1:-1], value)

    try:
        document = json.loads(text)
        if isinstance(document, dict) and "relays" in document:
            document = {"exits": {"addresses": _tor_exits(document["relays"])}}
        yield from walk(document, "$", "")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not whole JSON: {error}") from None
