"""What may and may not add up to a match. All devices are simulated."""

import json
import random

import pytest

from tests.harness import devices
from tests.harness.releases import release_folder
from tests.identity.test_resolver import ANDROID, ELSEWHERE, HOME, IPHONE, LAPTOP, MAC_SAFARI, OTHER_GPU, ids, run
from tracio.identity.fit import fit
from tracio.identity.visits import VisitRecord
from tracio.identity.weights import load_weights

pytestmark = pytest.mark.slow

OF_THE_MODEL = {
    "font_metrics": "5a",
    "math": "7c",
    "webgl_extensions": ["EXT_blend_minmax"],
    "webgl_parameters": ["16384"],
    "vendor_flavors": ["chrome"],
    "pdf_viewer": True,
    "apple_pay": "absent",
    "locale": "en-US",
    "color_gamut": "p3",
    "hdr": True,
    "audio_latency": 0.01,
}


@pytest.mark.parametrize("signals", [LAPTOP, MAC_SAFARI, ANDROID, IPHONE])
@pytest.mark.parametrize("address", [HOME, ELSEWHERE])
def test_signals_that_follow_from_the_model_add_nothing(signals, address):
    def confidence(sent):
        return run((sent, HOME, "a"), (sent, address, "b"), threshold=1e-6)[1]["confidence"]

    assert confidence(signals | OF_THE_MODEL) == confidence(signals | dict.fromkeys(OF_THE_MODEL))


def test_a_signal_that_the_fit_never_saw_adds_nothing():
    draw = random.Random(1)
    visits = [
        VisitRecord(
            at,
            1_790_000_000_000 + 3_600_000 * at,
            devices.address(number // 2),
            None,
            json.dumps({**devices.laptop(number // 2), "timezone": None}).encode(),
            str(number),
            None,
        )
        for at, number in enumerate(draw.choices(range(120), k=300))
    ]
    fitted = fit(lambda: visits, load_weights(), "test").terms.values()
    assert not any(terms.get("timezone.same") or terms.get("model.same") for terms in fitted)
    assert any(terms.get("languages.same") for terms in fitted)


@pytest.mark.parametrize("signals", [MAC_SAFARI, ANDROID, IPHONE])
@pytest.mark.parametrize("misses", [1, 2])
def test_after_a_miss_away_from_home_cleared_visits_at_home_are_still_known(signals, misses):
    visits = [(signals, HOME, "first")]
    for trip in range(misses):
        visits += [(signals, devices.address(500 + trip), f"trip{trip}"), (signals, HOME, f"trip{trip}")]
    known = set(ids(*visits))
    assert len(known) == misses + 1
    assert set(ids(*visits, *((signals, HOME, f"cleared{number}") for number in range(8)))) == known


@pytest.mark.parametrize(
    "other",
    [
        {**OTHER_GPU, "screen_width": 3440, "screen_height": 1440, "timezone": "Asia/Seoul"},
        {"languages": ["fi"], "timezone": "Europe/Helsinki", "screen_width": 3440, "screen_height": 1440},
        {"gpu_renderer": "ANGLE (another of the same maker)", "screen_width": 3440, "screen_height": 1440},
    ],
)
def test_changes_that_are_harmless_alone_are_another_machine_together(other):
    assert ids((LAPTOP, HOME, "a"), (LAPTOP | other, HOME, "b")) == "AB"


@pytest.mark.extended
def test_the_weights_of_0_1_0_load_with_a_warning_and_todays_without(caplog):
    load_weights()
    assert not caplog.text
    assert load_weights(str(release_folder("0.1.0") / "tracio" / "identity" / "weights.json")).terms
    assert "refit them" in caplog.text
