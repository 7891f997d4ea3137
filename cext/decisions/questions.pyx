"""Reads what a backend asks. Every refusal names the field at fault."""

from ..base.address cimport Address, parse_address
from ..base.buffer cimport span_of
from ..base.limits cimport MAX_LINKED_ID_BYTES

from ipaddress import IPv6Address, ip_address
from urllib.parse import parse_qs

import msgspec

from tracio.decisions.given_facts import InvalidFact, checked
from tracio.decisions.mailboxes import InvalidEmail, read_mailbox
from tracio.decisions.shapes import EmailFacts, Question

from ..base.errors import Refusal

cdef enum:
    MAX_IDEMPOTENCY_KEY_LENGTH = 1024

cdef object decode = msgspec.json.Decoder(Question).decode


def read_question(body, str event_id, bytes query, bytes idempotency_key):
    """`event_id` is the path's, if that has one. Empty and null are the same as absent."""
    for name in parse_qs(query.decode("latin-1"), keep_blank_values=True).keys() - {"ii"} if query else ():
        raise bad(name[:100], "is not a parameter of this route")  # Fingerprint's SDKs add `ii` to every call
    try:
        asked = decode(body.strip() or b"{}")
        asked.facts = asked.facts and checked(asked.facts) or None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise bad("the body", f"is invalid: {str(error).replace('$.', '')[:300]}") from None
    except InvalidFact as error:
        raise Refusal(400, "request_cannot_be_parsed", str(error)) from None
    cdef str linked_id = asked.linked_id
    if linked_id and len(linked_id.encode()) > MAX_LINKED_ID_BYTES:
        raise bad("linked_id", f"is over the limit of {MAX_LINKED_ID_BYTES} bytes")
    if event_id is not None and asked.event_id:
        raise bad("event_id", "is in the path already")
    cdef str key = (<bytes>idempotency_key.strip(b" \t")).decode("latin-1") if idempotency_key else ""
    if len(key) > MAX_IDEMPOTENCY_KEY_LENGTH:
        raise bad("Idempotency-Key", f"is over the limit of {MAX_IDEMPOTENCY_KEY_LENGTH} characters")
    question = Question(
        event_id or asked.event_id or None, linked_id or None, asked.action or None,
        address_in(asked.ip_address) if asked.ip_address else None, asked.confirm is not False,
        asked.expect_event is not False, asked.email or None, asked.facts,
    )
    return question, key or None


def read_email(str text not None, disposable):
    """Its accounts are yet to be counted."""
    try:
        normalized, domain = read_mailbox(text)
    except InvalidEmail as error:
        raise bad("email", f"is invalid: {error}") from None
    return EmailFacts(normalized, domain, domain in disposable, 0)


cdef str address_in(str text):
    cdef Address parsed
    if text.replace(".", "").isdigit() and parse_address(span_of(text.encode()), &parsed):
        return text  # IPv4 has one spelling
    try:
        address = ip_address(text.strip().partition("%")[0])
    except ValueError:
        raise bad("ip_address", "must be one IPv4 or IPv6 address, without a port") from None
    return str(address.ipv4_mapped or address if isinstance(address, IPv6Address) else address)


cdef object bad(str name, str fault):
    return Refusal(400, "request_cannot_be_parsed", f"{name} {fault}")
