from hypothesis import given
from hypothesis import strategies as st

from tracio._core.crypto.siphash import SipHash
from tracio._core.events.event_id import EventIds

IDS = EventIds(b"k" * 32)
VISITOR = "Xq3v8LmN0pRs5TuW2yZa"
events = st.tuples(st.from_regex(r"[A-Za-z0-9]{20}", fullmatch=True), st.integers(1, 2**46), st.integers(0, 2**32 - 1))


def test_siphash_gives_the_value_in_its_paper():
    keyed = SipHash(bytes(range(16)))
    assert [keyed(bytes(range(15))) for _ in range(2)] == [0xA129CA6149BE45E5] * 2


@given(events)
def test_an_event_id_opens_for_its_site_alone(event):
    event_id = IDS.format(*event)
    assert IDS.parse(event_id) == event
    assert EventIds(b"other" * 6).parse(event_id) is None


def test_an_event_has_exactly_one_spelling():
    """Or a backend that refuses a reused ID could be shown the same event twice."""
    event_id = IDS.format(VISITOR, 1_790_000_000_000, 7)
    for at in range(len(event_id)):
        for character in "0189ABCDabcd-_.=é":
            altered = event_id[:at] + character + event_id[at + 1 :]
            assert altered == event_id or IDS.parse(altered) is None
    assert {IDS.parse(text) for text in (f"0{event_id}", f"{event_id}=", f"{event_id}\n", "")} == {None}


def test_event_ids_of_one_visitor_have_nothing_in_common():
    first, second = (IDS.format(VISITOR, 1_790_000_000_000, suffix).partition(".")[2] for suffix in (1, 2))
    assert sum(a == b for a, b in zip(first, second, strict=True)) < 6
