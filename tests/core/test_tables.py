"""The tables of signals and probes."""

import json
import subprocess
import sys

import pytest

from tracio._core.base import limits
from tracio.envelope import to_records
from tracio.signals import SIGNALS


def load_with(signals=(), probes=()):
    """What the compiled normalizer says on import, with these names appended to its tables."""
    script = f"""from tracio._core.signals import table
table.SIGNALS += tuple(table.Signal(name, table.Type.NUMBER, table.Tier.SOFTWARE) for name in {list(signals)})
table.PROBES += tuple(map(table.Probe, {list(probes)}))
from tracio._core.signals.normalize import normalize
print(*normalize([b'{{"%s": 1}}' % table.SIGNALS[-1].name.encode()])[0])"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    return (done.stdout + done.stderr).splitlines()[-1]


@pytest.mark.slow
def test_the_last_signal_that_fits_works_and_one_more_is_refused():
    names = [f"extra_{number}" for number in range(limits.MAX_SIGNALS - len(SIGNALS) + 1)]
    assert load_with(signals=names[:-1]) == names[-2]
    assert load_with(signals=names) == "ImportError: there is room for 64 signals and 64 probes"


@pytest.mark.slow
def test_too_many_probes_are_refused():
    assert "room for" in load_with(probes=[f"extra_{number}" for number in range(limits.MAX_PROBES)])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cores", "tags", "webdriver"])
def test_a_probe_cannot_take_a_name_that_is_in_use(name):
    assert "have the same name" in load_with(probes=[name])


def test_probes_travel_in_a_record_of_their_own():
    records = to_records({"cores": 4, "webdriver": False, "novel": 1}, url="u")
    assert list(map(json.loads, records)) == [{"cores": 4}, {}, {"novel": 1, "url": "u"}, {"webdriver": False}]
    assert len(to_records({"cores": 4})) == 3
