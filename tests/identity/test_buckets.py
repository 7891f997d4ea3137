"""The indexes count and find the same visitors, whichever of the nested buckets hold their entries."""

import json
import random
from collections import Counter

import pytest

from tests.harness import devices
from tracio.identity.replay import replay
from tracio.identity.visits import VisitRecord
from tracio.identity.weights import load_weights

pytestmark = pytest.mark.slow

LAPTOP = devices.laptop()
HARDWARE, SETUP, EXACT = 0, 2, 3


def signals_of(cores, fonts, zone):
    return LAPTOP | {"cores": cores, "fonts": [f"Font {fonts}.{n}" for n in range(20)], "timezone": f"Zone/{zone}"}


def run(visits):
    """Each visit is a storage, an address's number and signals. Gives each answer, with its search's evidence."""
    records = [
        VisitRecord(n, 1_800_000_000_000 + 10_000 * n, f"100.{64 + at // 256}.{at % 256}.1", storage, text, None, None)
        for n, (storage, at, signals) in enumerate(visits)
        for text in [json.dumps(signals).encode()]
    ]
    found = []
    replay(records, lambda _, answer, visit: found.append((json.loads(answer), visit.evidence())), load_weights())
    return found


@pytest.mark.parametrize("seed", range(3))
def test_a_search_counts_every_visitor_that_shares_a_bucket_however_they_have_changed(seed):
    chance, kinds, visits = random.Random(seed), {}, []
    for number in range(600):
        storage = chance.choice(list(kinds)) if kinds and chance.random() < 0.4 else f"storage {number}"
        cores, fonts, _ = kinds.get(storage) or (chance.choice([4, 4, 4, 8, 16]), chance.choice([0, 0, 0, 1, 2]), 0)
        kinds[storage] = cores, fonts if chance.random() < 0.8 else chance.randrange(4), chance.randrange(3)
        visits.append((storage, number, kinds[storage]))

    stored, searches = {}, 0
    results = run([(storage, at, signals_of(*kind)) for storage, at, kind in visits])
    for (_, _, kind), (answer, evidence) in zip(visits, results, strict=True):
        if evidence:
            searches += 1
            counts = [Counter(each[:size] for each in stored.values())[kind[:size]] for size in (1, 2, 3)]
            assert [evidence[1][index] for index in (HARDWARE, SETUP, EXACT)] == counts
        stored[answer["visitor_id"]] = kind
    assert searches > 300 and max(Counter(stored.values()).values()) > 8  # more than a bucket names


def test_the_first_visitor_of_some_hardware_is_still_found_by_its_setup_once_that_hardware_is_common():
    pioneer = signals_of(8, "rare", 0)
    crowd = [(None, number, signals_of(8, number, 0)) for number in range(1, 100)]
    (first, _), *_, (later, _) = run([(None, 0, pioneer), *crowd, (None, 200, pioneer | {"timezone": "Zone/1"})])
    assert later["visitor_id"] == first["visitor_id"]


def test_a_visitor_that_differs_in_too_much_is_not_loaded_unless_it_was_on_the_network():
    other = signals_of(8, 1, 1) | {"languages": ["fi"], "screen_width": 3440, "os_version": "10.0.0"}
    for place, loaded in ((1, 0), (0, 1)):
        _, (_, evidence) = run([(None, 0, signals_of(8, 0, 0)), (None, place, other)])
        assert (evidence[1][HARDWARE], len(evidence[2])) == (1, loaded)
