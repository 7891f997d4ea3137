"""The checker knows exactly the fields that a decision gives its rules."""

from contextlib import suppress

from msgspec.structs import replace

from tracio._core.events.event_id import EventIds
from tracio._core.identity.verdicts import read_verdict
from tracio.decisions.policy import inputs_of
from tracio.decisions.rules.fields import flattened
from tracio.decisions.rules.inputs import INPUTS
from tracio.decisions.shapes import AccountFacts, EmailFacts, Question, VisitorFacts
from tracio.decisions.visits import Visit
from tracio.events.query.stored import Stored


def full_verdict():
    """Bytes of one leave no field empty, and make a whole verdict at one length."""
    ids = EventIds(bytes(32))
    for size in range(10_000):
        with suppress(ValueError):
            return read_verdict(Stored, ids, "v" * 20, b"\1" * size)[0]
    raise AssertionError("no length makes a verdict")


def test_a_verdict_with_everything_measured_fills_every_field_and_no_other():
    row = replace(full_verdict(), measured=2**32 - 1, flags=0)
    windows = dict.fromkeys(("five_minutes", "one_hour", "one_day"), 1)
    counts = {name: {"decisions": windows, "recent_accounts": windows} for name in ("visitor", "address", "network")}
    given = {"facts": object}
    for address in ("192.0.2.1", "2001:db8::1"):
        event = Visit(replace(row, ip_address=address), address).brief("id")
        about = VisitorFacts("v" * 20, 1, 1), AccountFacts(True, 1, False, False)
        inputs = inputs_of(Question("id", "ann", "login"), event, *about, counts, EmailFacts("a@b", "b", False, 1))
        given |= {name: type(value) for name, value in flattened(inputs)}
    assert given == {name: shape if isinstance(shape, type) else type(shape) for name, shape in flattened(INPUTS)}
