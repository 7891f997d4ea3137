"""The checker knows exactly the fields that a decision gives its rules."""

from contextlib import suppress

from msgspec import to_builtins
from msgspec.structs import replace

from tests.decisions.deciding import rule
from tracio._core.events.event_id import EventIds
from tracio._core.identity.verdicts import read_verdict
from tracio.decisions.rules.fields import flattened
from tracio.decisions.rules.inputs import INPUTS
from tracio.decisions.visits import Visit
from tracio.events.query.stored import Stored


def full_verdict():
    """Bytes of one leave no field empty, and make a whole verdict at one length."""
    ids = EventIds(bytes(32))
    for size in range(10_000):
        with suppress(ValueError):
            return read_verdict(Stored, ids, "v" * 20, b"\1" * size)[0]
    raise AssertionError("no length makes a verdict")


def types_in(fields):
    return {name: shape if isinstance(shape, type) else type(shape) for name, shape in flattened(fields)}


def test_a_verdict_with_everything_measured_fills_every_field_and_no_other():
    row, given = replace(full_verdict(), measured=2**32 - 1, flags=0), {}
    for address in ("192.0.2.1", "2001:db8::1"):
        given |= types_in(to_builtins(Visit(replace(row, ip_address=address), address).brief("id")))
    assert given == types_in(INPUTS["event"])


def test_a_decision_gives_every_other_field_and_no_more(backend):
    backend.set_rules(rule("all", "size(visitor) + size(address) + size(network) == 0"))
    backend.sign_up(0, "ann", email="ann@example.com", facts={"a": 1})
    given = backend.call("/v4/decisions")["decisions"][0]["inputs"]
    assert (given.pop("event")["timestamp"] > 0, given.pop("facts")) == (True, {"a": 1})
    assert types_in(given) == types_in({name: INPUTS[name] for name in INPUTS.keys() - {"event", "facts", "counters"}})
