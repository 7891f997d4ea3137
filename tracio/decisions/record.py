"""A decision as a row of the table `decisions`."""

import time
from typing import get_args

import msgspec

from tracio.control.document import Site
from tracio.decisions.request import Decided
from tracio.decisions.visits import range_of
from tracio.events.shapes import Decision, Outcome
from tracio.stores.clickhouse.schema.spooled import DECISION_ROWS, PairState

_OUTCOMES = {name: number for number, name in enumerate(get_args(Outcome), start=1)}
_encode = msgspec.json.Encoder().encode


def row_of(site: Site, decided: Decided, address: str | None) -> bytes:
    """`address` is the one that the backend gave."""
    answer, ruling, row, decided_us = decided.answer, decided.ruling, decided.row, time.time_ns() // 1000
    is_confirmed = decided.pairing != PairState.NONE
    summary = Decision(
        *(answer.decision, answer.reasons, answer.shadow, answer.first_use, is_confirmed, decided_us // 1000),
        *(answer.action, answer.linked_id, answer.failed, answer.degraded),
    )
    claim = row.claimed_linked_id if row and is_confirmed and row.claimed_linked_id != answer.linked_id else ""
    return DECISION_ROWS.pack(
        *(site.id, *decided.key, decided_us, _OUTCOMES[answer.decision], _OUTCOMES[ruling.floor]),
        *(answer.first_use, is_confirmed, ruling.is_trusted, answer.action or "", answer.linked_id or "", claim),
        row.ip_address if row else _as_stored(site, address) if address and decided.inputs else "",
        answer.reasons and [each.code for each in answer.reasons],
        answer.shadow and [each.code for each in answer.shadow],
        answer.failed and [each.code for each in answer.failed],
        _encode(summary),
        _encode(decided.inputs) if decided.inputs else b"",
        *(int.from_bytes(decided.account), row.lineage if row else 0, decided.pairing, decided.makes_known),
        *(decided.mark, int.from_bytes(decided.mailbox)),
    )


def _as_stored(site: Site, address: str) -> str:
    return str(range_of(address).network_address) if site.truncate_addresses else address
