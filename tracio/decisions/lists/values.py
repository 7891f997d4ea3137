"""What a list can hold: each value's one spelling, and the doubts about one that would probably match nobody."""

import re
import socket
import unicodedata
from functools import cache
from typing import Literal, NamedTuple, Self

from tracio._core.base.address import spelt_range
from tracio._core.base.limits import MAX_LINKED_ID_BYTES
from tracio.base.errors import OperatorError
from tracio.decisions import given_facts, mailboxes
from tracio.decisions.shapes import Fact

ListName = Literal["block", "trust"]

_MAPPED = 0xFFFF  # the upper 96 bits of an IPv4 address that is written as IPv6
EMAIL = r"""[^\s@,;<>"]+@[^\s@,;<>"]+"""


class InvalidEntry(OperatorError):
    pass


class Network(NamedTuple):
    """One address is a network whose prefix is all of it."""

    bits: int  # 32 or 128
    address: int
    prefix: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """As `ipaddress` would, in a tenth of the time."""
        host, slash, length = text.partition("/")
        family, bits = (socket.AF_INET6, 128) if ":" in host else (socket.AF_INET, 32)
        try:
            address = int.from_bytes(socket.inet_pton(family, host))
            prefix = int(length) if length.isdecimal() else -1 if slash else bits
        except (OSError, ValueError):
            prefix = -1
        if not 0 <= prefix <= bits:
            raise InvalidEntry(f"{text!r:.80} is not an address or a CIDR range, such as 203.0.113.0/24")
        if address >> 32 == _MAPPED and prefix >= 96:
            return cls(32, address & 0xFFFFFFFF, prefix - 96)
        return cls(bits, address, prefix)


def read_visitor(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]{20}", text):
        raise InvalidEntry(f"{text!r:.80} is not a visitor ID, which is 20 letters and digits")
    return text


def read_account(text: str) -> str:
    """It is kept exactly, as a decision's `linked_id` is compared exactly."""
    if not text or re.search("[\ud800-\udfff]", text) or len(text.encode()) > MAX_LINKED_ID_BYTES:
        raise InvalidEntry(f"an account is a linked ID of 1 to {MAX_LINKED_ID_BYTES:,} bytes of UTF-8")
    return text


def read_address(text: str) -> str:
    network = Network.parse(text)
    return spelt_range(network.address.to_bytes(16), network.bits, network.prefix)


def read_asn(text: str) -> str:
    found = re.fullmatch(r"(?:ASN? ?)?([0-9]{1,10})", text, re.IGNORECASE)
    if not found or not 0 < int(found[1]) < 2**32:
        raise InvalidEntry(f"{text!r:.80} is not an ASN, such as AS64500")
    return str(int(found[1]))


def read_country(text: str) -> str:
    if not re.fullmatch("[A-Za-z]{2}", text):
        raise InvalidEntry(f"{text!r:.80} is not a country's two-letter code, such as DE")
    if text.upper() == "UK":
        raise InvalidEntry("the United Kingdom's code is GB")
    return text.upper()


def read_email(text: str) -> str:
    try:
        return mailboxes.read_mailbox(text).normalized
    except mailboxes.InvalidEmail as error:
        raise InvalidEntry(str(error)) from None


def read_domain(text: str) -> str:
    try:
        return mailboxes.read_domain(mailboxes.bare_domain(text))
    except mailboxes.InvalidEmail as error:
        raise InvalidEntry(str(error)) from None


def read_fact(text: str) -> str:
    name, _, value = map(str.strip, text.partition("="))
    try:
        given_facts.checked({name: value})
    except given_facts.InvalidFact as error:
        raise InvalidEntry(f"no decision can have this fact: {error}") from None
    if not value or re.search("[\ud800-\udfff]", text):
        raise InvalidEntry(f"{text!r:.80} is not a fact's name and value, such as card=fp_91x")
    return spelt_fact(name, value)


def spelt_fact(name: str, value: Fact) -> str:
    """Numbers and booleans as JSON has them, so that 5, 5.0 and "5" are one."""
    if type(value) is float and value.is_integer():
        value = int(value)
    return f"{name.strip()}={value.strip() if type(value) is str else str(value).lower()}"


def doubt_email(text: str) -> str | None:
    return (
        f"{text!r:.80} would match only that very address; use the kind domain" if re.search("[*]|^%@", text) else None
    )


def doubt_domain(text: str) -> str | None:
    return None if "." in text else f"{text!r:.80} has no dot, and would match every address that ends in .{text}"


def doubt_account(text: str) -> str | None:
    if text != text.strip() or not (text[0] + text[-1]).isprintable():
        return f"{text!r:.80} begins or ends with a space or an invisible character"
    if not unicodedata.is_normalized("NFC", text):
        return f"{text!r:.80} has its accents as separate characters, unlike a name that was typed"
    if "*" in text or re.fullmatch(r"%?@[\w-]+(\.[\w-]+)+", text):
        return (
            f"{text!r:.80} would match only that very name, as lists have no patterns; use a rule, or the kind domain"
        )
    if "@" in text and re.search(r"@.*[\s,;].*@|<.*@.*>|^mailto:", text):
        return f"{text!r:.80} holds more than one e-mail address, or other text around one"
    return None


def doubt_country(code: str) -> str | None:
    return None if code in _countries() else f"no country has the code {code}"


@cache
def _countries() -> frozenset[str]:
    """Those of ISO 3166, and the code that address data gives Kosovo."""
    from importlib.resources import files

    table = (files("tzdata") / "zoneinfo" / "iso3166.tab").read_text(encoding="utf-8")
    return frozenset(["XK", *re.findall("^[A-Z]{2}", table, re.MULTILINE)])
