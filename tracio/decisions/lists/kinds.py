"""The kinds of entry. Reading, matching, a decision's reasons, the commands, the API and the dashboard follow this."""

from collections.abc import Callable, Mapping
from itertools import starmap
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from tracio.decisions.lists import values
from tracio.decisions.mailboxes import with_parents

if TYPE_CHECKING:
    from tracio.decisions.shapes import EmailFacts, Fact
    from tracio.events.query.stored import Stored

Found = str | list[str] | None  # a decision's values of one kind


class Subject(msgspec.Struct):
    """What a decision is about."""

    event: "Stored"
    address: str  # whole, even where the event has only its range
    linked_id: str | None
    mailbox: "EmailFacts | None" = None
    facts: Mapping[str, "Fact"] = {}

    def get(self, kind: str, /) -> Found:
        return KINDS[kind].value_of(self)


class ListKind(NamedTuple):
    noun: str  # in a decision's reasons
    read: Callable[[str], str]  # gives the one spelling, or raises InvalidEntry
    value_of: Callable[[Subject], Found]  # in that spelling
    columns: tuple[str, ...]  # what a CSV file may call it, in lower case and without spaces
    pattern: str  # what is meant as one, rightly typed or not, where a note could also stand
    doubt: Callable[[str], str | None] = lambda _: None  # why a new entry would probably match nobody
    is_free_text: bool = False  # its spaces and separators may be part of it
    needs_asking: bool = False  # a file often has such a column beside the one that is meant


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
    "email": ListKind(
        noun="e-mail address",
        read=values.read_email,
        value_of=lambda subject: subject.mailbox.normalized if subject.mailbox else None,
        columns=("email", "emailaddress", "mail", "mailbox"),
        pattern=values.EMAIL,
        doubt=values.doubt_email,
        needs_asking=True,
    ),
    "domain": ListKind(
        noun="e-mail domain",
        read=values.read_domain,
        value_of=lambda subject: with_parents(subject.mailbox.domain) if subject.mailbox else None,
        columns=("domain", "domainname", "emaildomain"),
        pattern=r"[*@.]*[\w-]+(?:\.[\w-]+)+",
        doubt=values.doubt_domain,
        needs_asking=True,
    ),
    "fact": ListKind(
        noun="fact",
        read=values.read_fact,
        value_of=lambda subject: list(starmap(values.spelt_fact, subject.facts.items())),
        columns=("fact",),
        pattern=r"[^\s=]+=\S+",
        is_free_text=True,
        needs_asking=True,
    ),
}

if TYPE_CHECKING:
    ValueKind = str
else:
    ValueKind = Literal[*KINDS]  # requests are checked against it, and the OpenAPI document lists it


def canonical(kind: ValueKind, text: str) -> str:
    return KINDS[kind].read(text if KINDS[kind].is_free_text else text.strip())
