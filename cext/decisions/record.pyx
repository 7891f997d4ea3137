"""A decision as a row of the table `decisions`."""

from .facts cimport Facts
from .request cimport Decision

from time import time_ns
from typing import get_args

import msgspec

from tracio.events import shapes
from tracio.stores.clickhouse.schema.spooled import DECISION_ROWS

cdef dict OUTCOMES = {name: number for number, name in enumerate(get_args(shapes.Outcome), start=1)}
cdef object encode = msgspec.json.Encoder().encode, pack = DECISION_ROWS.pack, Summary = shapes.Decision
cdef object number_of = int.from_bytes


cdef bytes row_of(site, Decision decided):
    cdef Facts facts = decided.facts
    cdef bint is_confirmed = decided.pairing != 0
    answer, ruling, decided_us = decided.answer, decided.ruling, time_ns() // 1000
    visitor_id, timestamp, suffix = decided.key
    summary = Summary(
        answer.decision, answer.reasons, answer.shadow, answer.first_use, is_confirmed, decided_us // 1000,
        answer.action, answer.linked_id, answer.failed, answer.degraded,
    )
    account = mailbox = storage = 0
    claim = address = inputs = b""
    if facts is not None:
        account, mailbox, storage = number_of(facts.pair.account), number_of(facts.mailbox), facts.storage
        address = b"" if facts.row is None else facts.row.ip_address
    if is_confirmed and facts.row.claimed_linked_id != answer.linked_id:
        claim = facts.row.claimed_linked_id
    if decided.is_judged:
        if site.truncate_addresses and "address" in facts.inputs:
            facts.inputs["address"].pop("id", None)  # with the site's key, a few tries would undo the hash
        address, inputs = facts.inputs.get("ip_address", b""), encode(facts.inputs)
    return pack(
        site.id, visitor_id, timestamp, suffix, decided_us, OUTCOMES[answer.decision], OUTCOMES[ruling.floor],
        answer.first_use, is_confirmed, ruling.is_trusted, answer.action or b"", answer.linked_id or b"", claim,
        address, codes_of(answer.reasons), codes_of(answer.shadow), codes_of(answer.failed), encode(summary), inputs,
        account, storage, decided.pairing, decided.makes_known, decided.mark, mailbox,
    )


cdef inline list codes_of(list reasons):
    return [each.code for each in reasons] if reasons else reasons
