"""The kinds of entry. Reading, matching, a decision's reasons, the commands, the API and the dashboard follow this."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from tracio.decisions.lists import values

if TYPE_CHECKING:
    from tracio.decisions.shapes import EmailFacts, Fact
    from tracio.events.query.stored import Stored


class Subject(NamedTuple):
    """What a decision is about."""

    event: "Stored"
    address: str  # whole, even where the event has only its range
    linked_id: str | None
    mailbox: "EmailFacts | None" = None
    facts: Mapping[str, "Fact"] = {}


class ListKind(NamedTuple):
    noun: str  # in a decision's reasons
    read: Callable[[str], str]  # gives the one spelling, or raises InvalidEntry
    value_of: Callable[[Subject], str | None]  # in that spelling
    columns: tuple[str, ...]  # what a CSV file may call it, in lower case and without spaces
    pattern: str  # what is meant as one, rightly typed or not, where a note could also stand
    doubt: Callable[[str], str | None] = lambda _: None  # why a new entry would probably match nobody
    is_free_text: bool = False  # its spaces and separators may be part of it


# Entries store their kind's position as one hex digit, so a new kind goes at the end.
KINDS: dict[str, ListKind] = {
    "visitor": ListKind(
        noun="visitor",
        read=values.read_visitor,
        value_of=lambda subject: subject.event.visitor_id,
        columns=("visitor", "visitorid"),
        pattern="[A-Za-z0-9]{20}",
    ),
    "account": ListKind(
        noun="account",
        read=values.read_account,
        value_of=lambda subject: subject.linked_id,
        columns=("account", "accountid", "linkedid", "user", "userid", "username", "email", "emailaddress"),
        pattern=values.EMAIL,
        doubt=values.doubt_account,
        is_free_text=True,
    ),
    "address": ListKind(
        noun="address",
        read=values.read_address,
        value_of=lambda subject: subject.address,
        columns=("address", "ip", "ipaddress", "cidr", "network", "range"),
        pattern=r"(?:[0-9]{1,4}\.){3}\S*|[0-9A-Fa-f:]*::\S*|(?:[0-9A-Fa-f]{1,4}:){7}\S*",
    ),
    "asn": ListKind(
        noun="network",
        read=values.read_asn,
        value_of=lambda subject: str(subject.event.asn or ""),
        columns=("asn", "asnumber"),
        pattern="(?i:ASN? ?)?[0-9]+",
    ),
    "country": ListKind(
        noun="country",
        read=values.read_country,
        value_of=lambda subject: subject.event.country_code,
        columns=("country", "countrycode"),
        pattern="[A-Za-z]{2}",
        doubt=values.doubt_country,
    ),
}

if TYPE_CHECKING:
    ValueKind = str
else:
    ValueKind = Literal[*KINDS]  # requests are checked against it, and the OpenAPI document lists it


def canonical(kind: ValueKind, text: str) -> str:
    return KINDS[kind].read(text if KINDS[kind].is_free_text else text.strip())


def values_of(subject: Subject) -> dict[ValueKind, str | None]:
    return {name: kind.value_of(subject) for name, kind in KINDS.items()}
