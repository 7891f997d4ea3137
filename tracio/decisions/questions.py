"""Reads what a backend asks. Every refusal names the field at fault."""

from ipaddress import IPv6Address, ip_address
from urllib.parse import parse_qs

import msgspec

from tracio._core.base.errors import Refusal
from tracio._core.base.limits import MAX_LINKED_ID_BYTES
from tracio.decisions.given_facts import InvalidFact, checked
from tracio.decisions.mailboxes import DisposableDomains, InvalidEmail, read_mailbox
from tracio.decisions.shapes import EmailFacts, Question

MAX_IDEMPOTENCY_KEY_LENGTH = 1_024

_decode = msgspec.json.Decoder(Question).decode


def read_question(
    body: bytes | bytearray, event_id: str | None, query: bytes | None, idempotency_key: bytes | None
) -> tuple[Question, str | None]:
    """`event_id` is the path's, if that has one. Empty and null are the same as absent."""
    for name in parse_qs(query.decode("latin-1"), keep_blank_values=True).keys() - {"ii"} if query else ():
        raise _bad(f"{name:.100}", "is not a parameter of this route")  # Fingerprint's SDKs add `ii` to every call
    try:
        asked = _decode(body.strip() or b"{}")
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _bad("the body", f"is invalid: {str(error).replace('$.', ''):.300}") from None
    if asked.linked_id and len(asked.linked_id.encode()) > MAX_LINKED_ID_BYTES:
        raise _bad("linked_id", f"is over the limit of {MAX_LINKED_ID_BYTES} bytes")
    if event_id is not None and asked.event_id:
        raise _bad("event_id", "is in the path already")
    key = (idempotency_key or b"").strip(b" \t").decode("latin-1")
    if len(key) > MAX_IDEMPOTENCY_KEY_LENGTH:
        raise _bad("Idempotency-Key", f"is over the limit of {MAX_IDEMPOTENCY_KEY_LENGTH} characters")
    try:
        facts = checked(asked.facts) if asked.facts else None
    except InvalidFact as error:
        raise Refusal(400, "request_cannot_be_parsed", str(error)) from None
    question = Question(
        *(event_id or asked.event_id or None, asked.linked_id or None, asked.action or None),
        *(_address(asked.ip_address) if asked.ip_address else None, asked.confirm is not False),
        expect_event=asked.expect_event is not False,
        email=asked.email or None,
        facts=facts or None,
    )
    return question, key or None


def read_email(text: str, disposable: DisposableDomains) -> EmailFacts:
    """Its accounts are yet to be counted."""
    try:
        normalized, domain = read_mailbox(text)
    except InvalidEmail as error:
        raise _bad("email", f"is invalid: {error}") from None
    return EmailFacts(normalized, domain, domain in disposable, 0)


def _address(text: str) -> str:
    try:
        address = ip_address(text.strip().partition("%")[0])
    except ValueError:
        raise _bad("ip_address", "must be one IPv4 or IPv6 address, without a port") from None
    return str(address.ipv4_mapped or address if isinstance(address, IPv6Address) else address)


def _bad(name: str, fault: str) -> Refusal:
    return Refusal(400, "request_cannot_be_parsed", f"{name} {fault}")
